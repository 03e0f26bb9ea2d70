"""What both papers' detectors share: anchors, predictors, and the decoding of their output."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sitewatch.networks.backbones import Backbone

ANCHORS_PER_LEVEL = 3


class YoloNetwork(nn.Module):
    """A backbone, a neck, and a 1x1 predictor on each of the neck's levels.

    Pictures are RGB from 0 to 1, with sides that are multiples of 32.
    """

    anchors: Tensor
    """Width and height in pixels, shaped (levels, anchors, 2)."""

    def __init__(
        self, backbone: Backbone, neck: nn.Module, widths: Sequence[int], strides: Sequence[int], classes: int
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.neck = neck
        self.strides = tuple(strides)
        self.classes = classes
        self.predictors = nn.ModuleList(
            _predictor(width, stride, classes) for width, stride in zip(widths, strides, strict=True)
        )
        self.register_buffer("anchors", torch.tensor(strides)[:, None, None] * torch.tensor([[2.0, 2], [3, 6], [6, 4]]))

    def forward(self, images: Tensor) -> list[Tensor]:
        """Gives each level's logits, shaped (pictures, rows, columns, anchors, x y w h objectness classes)."""
        return [
            logits.permute(0, 2, 3, 1).unflatten(3, (ANCHORS_PER_LEVEL, 5 + self.classes))
            for logits in self._maps(images)
        ]

    def detect(self, images: Tensor) -> Tensor:
        """Gives a column for each slot, shaped (pictures, x1 y1 x2 y2 and a score per class, slots).

        Slots lie along the last axis because inference engines slice and join long rows many times faster.
        """
        columns = []
        for logits, anchors, stride in zip(self._maps(images), self.anchors, self.strides, strict=True):
            y, x = (torch.arange(count, device=logits.device, dtype=torch.float32) for count in logits.shape[2:])
            cells = torch.stack(torch.meshgrid(x, y, indexing="xy")).flatten(1)[:, None]
            chances = logits.float().sigmoid().flatten(2).unflatten(1, (ANCHORS_PER_LEVEL, -1)).transpose(1, 2)
            boxes = decode_boxes(chances[:, :4], cells, anchors.T[:, :, None], stride)
            # With one class, objectness says it all.
            scores = chances[:, 4:5] * chances[:, 5:] if self.classes > 1 else chances[:, 4:5]
            columns.append(torch.cat([boxes, scores], dim=1).flatten(2))
        return torch.cat(columns, dim=2)

    def _maps(self, images: Tensor) -> list[Tensor]:
        features = self.neck(self.backbone(images))
        return [predictor(feature) for predictor, feature in zip(self.predictors, features, strict=True)]


def decode_boxes(squashed: Tensor, cells: Tensor, anchors: Tensor, stride: Tensor | int) -> Tensor:
    """Converts x y w h to corners, both along the second axis."""
    centre = (2 * squashed[:, :2] - 0.5 + cells) * stride
    half = 2 * squashed[:, 2:] * squashed[:, 2:] * anchors
    return torch.cat([centre - half, centre + half], dim=1)


def _predictor(width: int, stride: int, classes: int) -> nn.Conv2d:
    """Makes a level's last layer, which starts out expecting about eight objects in a 640 pixel picture."""
    conv = nn.Conv2d(width, ANCHORS_PER_LEVEL * (5 + classes), 1)
    bias = torch.zeros(ANCHORS_PER_LEVEL, 5 + classes)
    bias[:, 4] = math.log(8 / (640 / stride) ** 2)
    bias[:, 5:] = math.log(0.6 / (classes - 0.99))
    conv.bias = nn.Parameter(bias.flatten())
    return conv
