"""TACR-YOLO (paper 1): YOLOv7 with Coordinate Attention, a strengthened neck and task-aware attention."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from sitewatch.core.settings import Settings
from sitewatch.networks.attention import CoordinateAttention, TaskAwareAttention
from sitewatch.networks.backbones import yolov7_tiny, yolov7_x
from sitewatch.networks.blocks import Activation, Conv, Elan, MpConv, SppCspc, upsample
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.imagenet import ImageNetBackbone


class TacrSpec(Settings):
    """With the last three switches off this is plain YOLOv7."""

    family: Literal["tacr"] = "tacr"
    backbone: str
    """`yolov7-x`, `yolov7-tiny` or the name of a timm model."""
    widths: tuple[int, int, int]
    """Of the neck at strides 8, 16 and 32."""
    blocks: Literal["x", "tiny"] = "tiny"
    activation: Activation = "silu"
    coordinate_attention: bool = True
    strengthened_neck: bool = True
    task_attention: Literal["off", "a", "b"] = "b"

    def build(self, classes: int, pretrained: bool = False) -> YoloNetwork:
        own = {"yolov7-x": yolov7_x, "yolov7-tiny": yolov7_tiny}.get(self.backbone)
        backbone = own(self.activation) if own else ImageNetBackbone(self.backbone, pretrained)
        neck = TacrNeck(self, backbone.channels[1:])
        return YoloNetwork(backbone, neck, [2 * width for width in self.widths], (8, 16, 32), classes)


class TacrNeck(nn.Module):
    """Everything between the backbone's three features and the predictors."""

    def __init__(self, spec: TacrSpec, channels: Sequence[int]) -> None:
        super().__init__()
        act = spec.activation
        deep = spec.blocks == "x"
        fine, middle, coarse = spec.widths
        halve = partial(MpConv, act=act) if deep else partial(Conv, act=act, kernel=3, stride=2)

        def aggregate(width: int) -> Elan:
            if deep:
                return Elan(2 * width, width * 4 // 5, width, act, taps=3, group=2)
            return Elan(2 * width, width // 2, width, act, taps=2, group=1)

        def entry(inputs: int, width: int) -> nn.Module:
            first = Conv(inputs, width, act)
            if not spec.strengthened_neck:
                return first
            return nn.Sequential(first, Conv(width, 2 * width, act, 3), Conv(2 * width, width, act))

        def head(width: int) -> nn.Module:
            conv = Conv(width, 2 * width, act, 3)
            if spec.task_attention == "off":
                return conv
            return nn.Sequential(conv, TaskAwareAttention(2 * width, per_channel=spec.task_attention == "b"))

        self.attention = nn.ModuleList(
            CoordinateAttention(count) if spec.coordinate_attention else nn.Identity() for count in channels
        )
        self.pool = SppCspc(channels[2], coarse, act, deep)
        self.enter_fine = entry(channels[0], fine)
        self.enter_middle = entry(channels[1], middle)
        self.enter_coarse = entry(coarse, middle)
        self.down_middle = aggregate(middle)
        self.narrow_middle = Conv(middle, fine, act)
        self.out_fine = aggregate(fine)
        self.halve_fine = halve(fine, middle)
        self.out_middle = aggregate(middle)
        self.halve_middle = halve(middle, coarse)
        self.out_coarse = aggregate(coarse)
        self.heads = nn.ModuleList(head(width) for width in spec.widths)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        fine, middle, coarse = (attend(x) for attend, x in zip(self.attention, features[1:], strict=True))
        coarse = self.pool(coarse)
        middle = self.down_middle(torch.cat([self.enter_middle(middle), upsample(self.enter_coarse(coarse))], 1))
        fine = self.out_fine(torch.cat([self.enter_fine(fine), upsample(self.narrow_middle(middle))], 1))
        middle = self.out_middle(torch.cat([self.halve_fine(fine), middle], 1))
        coarse = self.out_coarse(torch.cat([self.halve_middle(middle), coarse], 1))
        return [head(x) for head, x in zip(self.heads, (fine, middle, coarse), strict=True)]
