"""The loss of a batch, for pictures whose labels may be partial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sitewatch.core.boxes import inside
from sitewatch.networks.detector import YoloNetwork
from sitewatch.training.assignment import Slots, simota
from sitewatch.training.corpus import Truth
from sitewatch.training.overlap import overlap
from sitewatch.training.recipe import LossSettings

BOX_GAIN = 3.0
PRESENCE_GAIN = 2.0
PRESENCE_SLOTS = 3
"""A picture's score for a class is the mean of its best few slots."""
LEVEL_BALANCE = {3: (4.0, 1.0, 0.4), 4: (4.0, 1.0, 0.25, 0.06)}


@dataclass(frozen=True)
class _Positives:
    """One row for each slot that has a true box to learn."""

    picture: Tensor
    slot: Tensor
    classes: Tensor
    fit: Tensor
    """The overlap of the slot's box with the true one."""


def detection_loss(
    network: YoloNetwork,
    levels: Sequence[Tensor],
    truths: Sequence[Truth],
    settings: LossSettings,
    total: Callable[[Tensor], Tensor] = lambda counts: counts,
) -> dict[str, Tensor]:
    """Gives the terms of the loss by name. Their sum is what training lowers.

    For a part of a batch, `total` adds counts up over all the parts, whose terms then add up to those of the whole.
    """
    slots = Slots.of(levels, network.anchors, network.strides)
    logits = torch.cat([level.flatten(1, 3) for level in levels], dim=1).float()
    log_scores = F.logsigmoid(logits[..., 4:5])
    if network.classes > 1:
        log_scores = log_scores + F.logsigmoid(logits[..., 5:])
    scores = log_scores.detach().exp()

    positives = _positives(slots, logits, scores, truths, settings)
    counted = torch.stack([_background(slots, *each) for each in zip(logits.detach(), scores, truths, strict=True)])
    counted[positives.picture, positives.slot] = True
    per_level = total(slots.level(positives.slot).bincount(minlength=len(levels)))
    pictures, partly_boxed = total(per_level.new_tensor([len(truths), sum(not each.boxed.all() for each in truths)]))
    if settings.form == "paper":
        return _paper_terms(slots, logits, positives, counted, per_level, len(truths) / pictures)

    wanted = torch.zeros_like(scores)
    wanted[positives.picture, positives.slot, positives.classes] = positives.fit.detach().clamp(min=0)
    # A step with few boxes must not count for more than a step with many.
    count = per_level.sum().maximum(4 * pictures)
    terms = {
        "box": BOX_GAIN * (1 - positives.fit).sum() / count,
        "score": (_cross_entropy(log_scores, wanted) * counted).sum() / count,
    }
    if settings.class_gain and network.classes > 1:
        mistaken = F.cross_entropy(logits[positives.picture, positives.slot, 5:], positives.classes, reduction="sum")
        terms["class"] = settings.class_gain * mistaken / count
    if partly_boxed:
        terms["presence"] = PRESENCE_GAIN * _presence_loss(log_scores, truths) / pictures
    return terms


def _positives(
    slots: Slots, logits: Tensor, scores: Tensor, truths: Sequence[Truth], settings: LossSettings
) -> _Positives:
    rows = []
    for picture, truth in enumerate(truths):
        boxes = torch.as_tensor(truth.boxes[~truth.ignored], device=logits.device)
        classes = torch.as_tensor(truth.classes[~truth.ignored], device=logits.device)
        if settings.assignment == "simota":
            slot, box = simota(slots, logits[picture].detach(), scores[picture], boxes, classes)
        else:
            slot, box = slots.near(boxes)
        rows.append((torch.full_like(slot, picture), slot, classes[box], boxes[box]))
    pictures, slot, classes, boxes = (torch.cat(column) for column in zip(*rows, strict=True))
    fit = overlap(slots.boxes(slot, logits[pictures, slot]), boxes, settings.overlap)
    return _Positives(pictures, slot, classes, fit)


def _background(slots: Slots, logits: Tensor, scores: Tensor, truth: Truth) -> Tensor:
    """Says, for each slot and class, whether a score there is known to be wrong unless the slot has a box to learn."""
    known = torch.as_tensor(truth.boxed, device=logits.device).repeat(len(logits), 1)
    for index in np.unique(truth.classes[truth.ignored]):
        awake = (scores[:, index] > 0.005).nonzero()[:, 0]  # The others have next to no loss anyway.
        predicted = slots.boxes(awake, logits[awake]).cpu().numpy()
        excused = (inside(predicted, truth.boxes[truth.ignored & (truth.classes == index)]) > 0.5).any(1)
        known[awake[torch.as_tensor(excused, device=awake.device)], index] = False
    return known


def _cross_entropy(log_chance: Tensor, wanted: Tensor) -> Tensor:
    return -wanted * log_chance - (1 - wanted) * (-log_chance.clamp(max=-1e-6).expm1()).log()


def _presence_loss(log_scores: Tensor, truths: Sequence[Truth]) -> Tensor:
    """Learns from labels that say only whether a class is somewhere in the picture."""
    wanted = torch.as_tensor(np.array([truth.presence for truth in truths], np.float32), device=log_scores.device)
    best = log_scores.topk(PRESENCE_SLOTS, dim=1).values.logsumexp(1) - np.log(PRESENCE_SLOTS)
    return (_cross_entropy(best, wanted.nan_to_num()) * ~wanted.isnan()).sum()


def _paper_terms(
    slots: Slots, logits: Tensor, positives: _Positives, counted: Tensor, level_counts: Tensor, batch_share: Tensor
) -> dict[str, Tensor]:
    """Gives the box, objectness and class terms, each a mean within a level, with YOLO's gains."""
    class_count = counted.shape[2]
    level_count = len(slots.strides)
    wanted = torch.zeros_like(logits[..., 4])
    wanted[positives.picture, positives.slot] = positives.fit.detach().clamp(min=0)
    # Objectness is shared, so a slot is background only if the class that it leans to is known to be.
    background = counted.gather(2, logits[..., 5:].argmax(2, keepdim=True))[..., 0]
    objectness = F.binary_cross_entropy_with_logits(logits[..., 4], wanted, background.float(), reduction="none")
    one_hot = F.one_hot(positives.classes, class_count).float()
    class_logits = logits[positives.picture, positives.slot, 5:]
    classes = F.binary_cross_entropy_with_logits(class_logits, one_hot, reduction="none").mean(1)

    level_share = 1 / level_counts[slots.level(positives.slot)]
    per_level = zip(LEVEL_BALANCE[level_count], objectness.tensor_split(slots.starts[1:].tolist(), 1), strict=True)
    canvas_area = (slots.shapes[0] * slots.strides[0]).prod() / 640**2
    terms = {
        "box": 0.05 * ((1 - positives.fit) * level_share).sum(),
        "objectness": batch_share * canvas_area * sum(balance * part.mean() for balance, part in per_level),
        "class": 0.5 * class_count / 80 * (class_count > 1) * (classes * level_share).sum(),
    }
    return {name: term * 3 / level_count for name, term in terms.items()}
