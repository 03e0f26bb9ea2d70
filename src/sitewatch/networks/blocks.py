"""The convolutional blocks of YOLOv7 and YOLOv5."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Activation = Literal["silu", "swish", "leaky", "relu", "mish"]
ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "silu": nn.SiLU,
    "swish": nn.SiLU,
    "leaky": partial(nn.LeakyReLU, 0.1),
    "relu": nn.ReLU,
    "mish": nn.Mish,
}


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


def upsample(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


def pooled(x: Tensor) -> Tensor:
    """Joins `x` with its 5, 9 and 13 pixel max-pools, each of which is a 5 pixel pool of the one before."""
    parts = [x]
    for _ in range(3):
        parts.append(F.max_pool2d(parts[-1], 5, stride=1, padding=2))
    return torch.cat(parts, dim=1)


class Conv(nn.Sequential):
    """Convolution, batch normalisation and activation."""

    def __init__(self, inputs: int, outputs: int, act: Activation, kernel: int = 1, stride: int = 1) -> None:
        conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
        super().__init__(conv, batch_norm(outputs), ACTIVATIONS[act]())


class Elan(nn.Module):
    """Layer aggregation: a chain of 3x3 convolutions, tapped after each `group` of them."""

    def __init__(self, inputs: int, hidden: int, outputs: int, act: Activation, taps: int, group: int) -> None:
        super().__init__()
        self.side = Conv(inputs, hidden, act)
        self.start = Conv(inputs, hidden, act)
        self.chain = nn.ModuleList(
            nn.Sequential(*(Conv(hidden, hidden, act, 3) for _ in range(group))) for _ in range(taps)
        )
        self.join = Conv((taps + 2) * hidden, outputs, act)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.side(x), self.start(x)]
        for link in self.chain:
            parts.append(link(parts[-1]))
        return self.join(torch.cat(parts, dim=1))


class MpConv(nn.Module):
    """Halves the size by a strided convolution and by max-pooling, and joins the two."""

    def __init__(self, inputs: int, outputs: int, act: Activation) -> None:
        super().__init__()
        half = outputs // 2
        self.strided = nn.Sequential(Conv(inputs, half, act), Conv(half, half, act, 3, 2))
        self.pooling = nn.Sequential(nn.MaxPool2d(2), Conv(inputs, half, act))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.strided(x), self.pooling(x)], dim=1)


class SppCspc(nn.Module):
    """Pyramid pooling beside a shortcut. The tiny form, `deep=False`, has no 3x3 convolutions."""

    def __init__(self, inputs: int, width: int, act: Activation, deep: bool) -> None:
        super().__init__()
        self.before = nn.Sequential(Conv(inputs, width, act))
        self.after = nn.Sequential(Conv(4 * width, width, act))
        if deep:
            self.before.extend([Conv(width, width, act, 3), Conv(width, width, act)])
            self.after.append(Conv(width, width, act, 3))
        self.side = Conv(inputs, width, act)
        self.join = Conv(2 * width, width, act)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.after(pooled(self.before(x))), self.side(x)], dim=1))


class Csp(nn.Module):
    """Cross-stage partial block: half of the channels pass through `depth` units, half go round them."""

    def __init__(self, inputs: int, outputs: int, act: Activation, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.side = Conv(inputs, half, act)
        self.start = Conv(inputs, half, act)
        self.units = nn.ModuleList(nn.Sequential(Conv(half, half, act), Conv(half, half, act, 3)) for _ in range(depth))
        self.join = Conv(2 * half, outputs, act)

    def forward(self, x: Tensor) -> Tensor:
        main = self.start(x)
        for unit in self.units:
            main = main + unit(main) if self.residual else unit(main)
        return self.join(torch.cat([main, self.side(x)], dim=1))


class Sppf(nn.Module):
    """YOLOv5's pyramid pooling."""

    def __init__(self, inputs: int, outputs: int, act: Activation) -> None:
        super().__init__()
        hidden = min(inputs // 2, outputs)
        self.before = Conv(inputs, hidden, act)
        self.after = Conv(4 * hidden, outputs, act)

    def forward(self, x: Tensor) -> Tensor:
        return self.after(pooled(self.before(x)))
