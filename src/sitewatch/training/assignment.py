"""Which slots of the output must learn which true box. A slot is one anchor in one cell of one level."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from sitewatch.datasets.anchors import MAX_RATIO
from sitewatch.networks.detector import ANCHORS_PER_LEVEL, decode_boxes
from sitewatch.training.overlap import overlap
from sitewatch.training.targets import LabelledBoxes, rows_by_picture

MAX_SLOTS_PER_BOX = 10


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


def simota(slots: Slots, logits: Tensor, scores: Tensor, targets: LabelledBoxes) -> tuple[Tensor, Tensor]:
    """Assigns as YOLOv7 does: of the slots near any box of a picture, each box takes as many as already fit it well.

    Gives pairs of slot and box. The tables within are shaped (pictures, boxes, candidate slots).
    """
    pictures, slot_count, class_count = scores.shape
    slot, box = slots.near(targets.boxes)
    if not len(slot):
        return slot, box
    candidates = (targets.picture[box] * slot_count + slot).unique()
    picture, slot = candidates // slot_count, candidates % slot_count
    candidate_rows, is_candidate = rows_by_picture(picture, pictures)
    box_rows, is_box = rows_by_picture(targets.picture, pictures)
    real = is_box[:, :, None] & is_candidate[:, None]

    predicted = slots.boxes(slot, logits[picture, slot])[candidate_rows]
    ious = overlap(targets.boxes[box_rows][:, :, None], predicted[:, None]) * real
    most = min(MAX_SLOTS_PER_BOX, ious.shape[2])
    wanted = ious.topk(most).values.sum(2, keepdim=True).long().clamp(min=1)

    chances = scores[picture, slot].sqrt().clamp(1e-6, 1 - 1e-6)[candidate_rows].mT
    one_hot = F.one_hot(targets.classes, class_count).float()[box_rows]
    class_cost = -(one_hot @ chances.log() + (1 - one_hot) @ (-chances).log1p())
    cost = (class_cost - 3 * (ious + 1e-8).log()).masked_fill(~real, torch.inf)

    cheapest = cost.topk(most, largest=False).indices
    chosen = torch.arange(most, device=cost.device) < wanted
    taken = torch.zeros_like(real).scatter_(2, cheapest, chosen) & real
    owners = box_rows.gather(1, cost.masked_fill(~taken, torch.inf).argmin(1))
    used = taken.any(1)
    return slot[candidate_rows[used]], owners[used]
