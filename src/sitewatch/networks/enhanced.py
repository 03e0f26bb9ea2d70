"""Enhanced YOLOv5 (paper 2): a stride-4 level, extra links from the backbone, and SCSP fusion."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from sitewatch.core.settings import Settings
from sitewatch.networks.backbones import STRIDES, yolov5
from sitewatch.networks.blocks import Activation, Conv, Csp, Sppf, upsample
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.imagenet import ImageNetBackbone


class EnhancedSpec(Settings):
    """With the last three switches off this is plain YOLOv5."""

    family: Literal["enhanced-v5"] = "enhanced-v5"
    backbone: str
    """`yolov5`, which is the CSP backbone, or the name of a timm model."""
    widths: tuple[int, int, int, int]
    """At strides 4, 8, 16 and 32."""
    activation: Activation = "silu"
    neck: Literal["panet", "fpn"] = "panet"
    """An FPN has only the pass down, and so none of the backbone links, which join the pass up."""
    stride_4: bool = True
    backbone_links: bool = True
    scsp: bool = True

    def build(self, classes: int, pretrained: bool = False) -> YoloNetwork:
        if self.backbone == "yolov5":
            backbone = yolov5(self.widths, self.activation)
        else:
            backbone = ImageNetBackbone(self.backbone, pretrained)
        first = 0 if self.stride_4 else 1
        neck = EnhancedNeck(self, backbone.channels[first:], self.widths[first:])
        return YoloNetwork(backbone, neck, self.widths[first:], STRIDES[first:], classes)


class Concatenation(nn.Module):
    """YOLOv5's fusion node."""

    def __init__(self, inputs: Sequence[int], width: int, act: Activation) -> None:
        super().__init__()
        self.mix = Csp(sum(inputs), width, act)

    def forward(self, parts: Sequence[Tensor]) -> Tensor:
        return self.mix(torch.cat(list(parts), dim=1))


class Scsp(nn.Module):
    """The paper's fusion node: a learned weighted mean of its inputs, then a CSP block."""

    def __init__(self, inputs: Sequence[int], width: int, act: Activation) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(len(inputs)))
        self.mix = Csp(width, width, act)

    def forward(self, parts: Sequence[Tensor]) -> Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + 1e-4)
        total = shares[0] * parts[0]
        for index in range(1, len(parts)):
            total = total + shares[index] * parts[index]
        return self.mix(total)


class EnhancedNeck(nn.Module):
    """A pass down to the finest level and, in a PANet, a pass back up. All lists run from fine to coarse."""

    def __init__(self, spec: EnhancedSpec, channels: Sequence[int], widths: Sequence[int]) -> None:
        super().__init__()
        act = spec.activation
        node = Scsp if spec.scsp else Concatenation
        self.scsp = spec.scsp
        self.linked = [spec.backbone_links] * (len(widths) - 2) + [False]
        self.adapt = nn.ModuleList(
            nn.Identity() if count == width else Conv(count, width, act)
            for count, width in zip(channels[:-1], widths[:-1], strict=True)
        )
        self.pool = Sppf(channels[-1], widths[-1], act)
        self.narrow, self.down, self.halve, self.up = (nn.ModuleList() for _ in range(4))
        for (finer, coarser), linked in zip(pairwise(widths), self.linked, strict=True):
            rising = coarser if spec.scsp else finer  # A sum needs inputs of one width.
            self.narrow.append(Conv(coarser, finer, act))
            self.down.append(node([finer, finer], finer, act))
            if spec.neck == "panet":
                self.halve.append(Conv(finer, rising, act, 3, 2))
                self.up.append(node([rising, rising] + [coarser] * linked, coarser, act))

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        steps = len(self.down)
        plain = [adapt(x) for adapt, x in zip(self.adapt, features[-steps - 1 : -1], strict=True)]
        x = self.pool(features[-1])
        beside: list[Tensor] = []
        for step in reversed(range(steps)):
            narrowed = self.narrow[step](x)
            beside.insert(0, x if self.scsp or not self.up else narrowed)
            x = self.down[step]([upsample(narrowed), plain[step]])
        if not self.up:
            return [x, *beside]
        outputs = [x]
        for step in range(steps):
            link = [plain[step + 1]] if self.linked[step] else []
            outputs.append(self.up[step]([self.halve[step](outputs[-1]), beside[step], *link]))
        return outputs
