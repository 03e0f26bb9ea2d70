"""Which slots of the output must learn which true box. A slot is one anchor in one cell of one level."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from sitewatch.datasets.anchors import MAX_RATIO
from sitewatch.networks.detector import ANCHORS_PER_LEVEL, decode_boxes
from sitewatch.training.overlap import overlap


@dataclass(frozen=True)
class Slots:
    """The slots of one canvas, in the order of the flattened output."""

    anchors: Tensor
    strides: Tensor
    shapes: Tensor
    """Columns and rows of each level."""
    starts: Tensor
    """The first slot of each level."""

    @classmethod
    def of(cls, levels: Sequence[Tensor], anchors: Tensor, strides: Sequence[int]) -> "Slots":
        shapes = torch.tensor([[level.shape[2], level.shape[1]] for level in levels], device=anchors.device)
        counts = shapes.prod(1) * ANCHORS_PER_LEVEL
        return cls(anchors, torch.tensor(strides, device=anchors.device), shapes, counts.cumsum(0) - counts)

    def level(self, slots: Tensor) -> Tensor:
        return torch.searchsorted(self.starts, slots, right=True) - 1

    def boxes(self, slots: Tensor, logits: Tensor) -> Tensor:
        """Gives the boxes that these slots predict with these logits."""
        level = self.level(slots)
        within = slots - self.starts[level]
        columns = self.shapes[level, 0]
        cell = within // ANCHORS_PER_LEVEL
        cells = torch.stack([cell % columns, cell // columns], dim=1)
        anchors = self.anchors[level, within % ANCHORS_PER_LEVEL]
        return decode_boxes(logits[:, :4].sigmoid(), cells, anchors, self.strides[level, None])

    def near(self, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Assigns as YOLOv5 does, and gives pairs of slot and box.

        Each anchor that can reach a box's size takes the cell of its centre and the two nearest neighbours.
        """
        ratios = (boxes[:, 2:] - boxes[:, :2])[:, None, None] / self.anchors
        box, level, anchor = (torch.maximum(ratios, 1 / ratios).amax(-1) < MAX_RATIO).nonzero().T
        centres = (boxes[box, :2] + boxes[box, 2:]) / 2 / self.strides[level, None]
        towards = torch.where(centres % 1 < 0.5, -1, 1)
        cells = centres.long() + towards * towards.new_tensor([[[0, 0]], [[1, 0]], [[0, 1]]])
        on_grid = ((cells >= 0) & (cells < self.shapes[level])).all(-1)
        slots = self.starts[level] + (cells[..., 1] * self.shapes[level, 0] + cells[..., 0]) * ANCHORS_PER_LEVEL
        return (slots + anchor)[on_grid], box.expand(3, -1)[on_grid]


def simota(slots: Slots, logits: Tensor, scores: Tensor, boxes: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """Assigns as YOLOv7 does: of the slots near any box, each box takes as many as already fit it well."""
    candidates = slots.near(boxes)[0].unique()
    if not len(candidates):
        return candidates, candidates
    ious = overlap(boxes[:, None], slots.boxes(candidates, logits[candidates]))
    wanted = ious.topk(min(10, len(candidates)), dim=1).values.sum(1).long().clamp(min=1)

    chances = scores[candidates].sqrt().clamp(1e-6, 1 - 1e-6)
    one_hot = F.one_hot(classes, scores.shape[1]).float()
    class_cost = -(one_hot @ chances.log().T + (1 - one_hot) @ (-chances).log1p().T)
    cost = class_cost - 3 * (ious + 1e-8).log()

    cheapest = cost.topk(int(wanted.max()), dim=1, largest=False).indices
    chosen = torch.arange(cheapest.shape[1], device=cost.device) < wanted[:, None]
    taken = torch.zeros_like(cost, dtype=torch.bool).scatter_(1, cheapest, chosen)
    used = taken.any(0)
    return candidates[used], cost.masked_fill(~taken, torch.inf)[:, used].argmin(0)
