"""IoU, DIoU (paper 1, Eq. 9-10) and CIoU, with gradients."""

import math
from typing import Literal

import torch
from torch import Tensor

_TINY = 1e-7


def overlap(a: Tensor, b: Tensor, kind: Literal["iou", "diou", "ciou"] = "iou") -> Tensor:
    """Measures the overlap box by box, with broadcasting."""
    a_sides = a[..., 2:] - a[..., :2]
    b_sides = b[..., 2:] - b[..., :2]
    shared = _shared_area(a, b)
    iou = shared / (_area(a_sides) + _area(b_sides) - shared + _TINY)
    if kind == "iou":
        return iou
    enclosing = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    between_centres = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    diou = iou - between_centres.square().sum(-1) / (enclosing.square().sum(-1) + _TINY)
    if kind == "diou":
        return diou
    shape = (2 / math.pi * (_slant(a_sides) - _slant(b_sides))).square()
    return diou - shape * (shape / (1 - iou + shape + _TINY)).detach()


def share_inside(a: Tensor, b: Tensor) -> Tensor:
    """Measures how much of `a` lies in `b`, with broadcasting."""
    return _shared_area(a, b) / (_area(a[..., 2:] - a[..., :2]) + _TINY)


def _shared_area(a: Tensor, b: Tensor) -> Tensor:
    return _area((torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0))


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def _slant(sides: Tensor) -> Tensor:
    return torch.atan(sides[..., 0] / (sides[..., 1] + _TINY))
