"""The loss of a batch, for pictures whose labels may be partial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sitewatch.networks.detector import YoloNetwork
from sitewatch.training.assignment import Slots, simota
from sitewatch.training.corpus import Truth
from sitewatch.training.overlap import overlap, share_inside
from sitewatch.training.recipe import LossSettings
from sitewatch.training.targets import LabelledBoxes, rows_by_picture

BOX_GAIN = 3.0
PRESENCE_GAIN = 2.0
PRESENCE_SLOTS = 3
"""A picture's score for a class is the mean of its best few slots."""
AWAKE = 0.005
"""A slot that scores under this has next to no loss, so its box is not worth decoding."""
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
    guide: Sequence[Tensor] | None = None,
) -> dict[str, Tensor]:
    """Gives the terms of the loss by name. Their sum is what training lowers.

    For a part of a batch, `total` adds counts up over all the parts, whose terms then add up to those of the whole.
    `guide` is a larger network's output for the same slots. It then decides the assignment, and is itself a target.
    """
    slots = Slots.of(levels, network.anchors, network.strides)
    logits = _by_slot(levels)
    log_scores = _log_scores(logits)
    scores = log_scores.detach().exp()
    guide_logits = _by_slot(guide) if guide else logits.detach()
    guide_scores = _log_scores(guide_logits).exp() if guide else scores

    targets = LabelledBoxes.of(truths, logits.device)
    if settings.assignment == "simota":
        slot, box = simota(slots, guide_logits, guide_scores, targets)
    else:
        slot, box = slots.near(targets.boxes)
    picture = targets.picture[box]
    fit = overlap(slots.boxes(slot, logits[picture, slot]), targets.boxes[box], settings.overlap)
    positives = _Positives(picture, slot, targets.classes[box], fit)
    counted = _background(slots, logits.detach(), scores, truths)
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
    if guide:
        terms["distilled box"] = BOX_GAIN * _distilled_box_loss(slots, logits, guide_logits, guide_scores) / count
        terms["distilled score"] = _cross_entropy(log_scores, guide_scores).sum() / count
    elif partly_boxed:
        terms["presence"] = PRESENCE_GAIN * _presence_loss(log_scores, truths) / pictures
    return terms


def _by_slot(levels: Sequence[Tensor]) -> Tensor:
    return torch.cat([level.flatten(1, 3) for level in levels], dim=1).float()


def _log_scores(logits: Tensor) -> Tensor:
    """With one class, objectness says it all."""
    objectness, classes = logits[..., 4:5], logits[..., 5:]
    return F.logsigmoid(objectness) + F.logsigmoid(classes) if classes.shape[-1] > 1 else F.logsigmoid(objectness)


def _background(slots: Slots, logits: Tensor, scores: Tensor, truths: Sequence[Truth]) -> Tensor:
    """Says, for each slot and class, whether a score there is known to be wrong unless the slot has a box to learn."""
    boxed = torch.as_tensor(np.array([truth.boxed for truth in truths]), device=logits.device)
    known = boxed[:, None].repeat(1, scores.shape[1], 1)
    ignored = LabelledBoxes.of(truths, logits.device, ignored=True)
    rows, real = rows_by_picture(ignored.picture, len(truths))
    picture, slot, class_index = ((scores > AWAKE) & real.any(1)[:, None, None]).nonzero().T
    predicted = slots.boxes(slot, logits[picture, slot])
    within = share_inside(predicted[:, None], ignored.boxes[rows][picture]) > 0.5
    excused = (within & real[picture] & (ignored.classes[rows][picture] == class_index[:, None])).any(1)
    known[picture, slot, class_index] &= ~excused
    return known


def _distilled_box_loss(slots: Slots, logits: Tensor, guide_logits: Tensor, guide_scores: Tensor) -> Tensor:
    """Each of the guide's boxes counts for as much as the guide believes in it."""
    belief = guide_scores.amax(2)
    picture, slot = (belief > AWAKE).nonzero().T
    ours, theirs = (slots.boxes(slot, each[picture, slot]) for each in (logits, guide_logits))
    return (belief[picture, slot] * (1 - overlap(ours, theirs, "diou"))).sum()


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
