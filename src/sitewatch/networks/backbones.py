"""The papers' own backbones. Each gives features at strides 4, 8, 16 and 32."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from sitewatch.networks.blocks import Activation, Conv, Csp, Elan, MpConv

STRIDES = (4, 8, 16, 32)


class Backbone(nn.Module):
    channels: Sequence[int]

    def last_module(self, stride: int) -> nn.Module:
        """Gives the module that gives the feature at this stride."""
        raise NotImplementedError

    def freeze(self, stride: int) -> None:
        """Stops learning, batch statistics included, in the layers down to `stride`. With 0 all of them learn."""
        modules = list(self.modules())
        frozen = modules.index(list(self.last_module(stride).modules())[-1]) + 1 if stride else 0
        for index, module in enumerate(modules):
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(index >= frozen)
            if isinstance(module, nn.BatchNorm2d):
                module.train(self.training and index >= frozen)


class StagedBackbone(Backbone):
    def __init__(self, stages: Sequence[Sequence[nn.Module]], channels: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.channels = channels

    def last_module(self, stride: int) -> nn.Module:
        return self.stages[STRIDES.index(stride)]

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := stage(x) for stage in self.stages]


def yolov7_x(act: Activation) -> Backbone:
    channels = (320, 640, 1280, 1280)
    stem = [Conv(3, 40, act, 3), Conv(40, 80, act, 3, 2), Conv(80, 80, act, 3), Conv(80, 160, act, 3, 2)]
    stages: list[list[nn.Module]] = [[*stem, Elan(160, 64, 320, act, taps=3, group=2)]]
    for (inputs, outputs), hidden in zip(pairwise(channels), (128, 256, 256), strict=True):
        stages.append([MpConv(inputs, inputs, act), Elan(inputs, hidden, outputs, act, taps=3, group=2)])
    return StagedBackbone(stages, channels)


def yolov7_tiny(act: Activation) -> Backbone:
    channels = (64, 128, 256, 512)
    stem = [Conv(3, 32, act, 3, 2), Conv(32, 64, act, 3, 2)]
    stages: list[list[nn.Module]] = [[*stem, Elan(64, 32, 64, act, taps=2, group=1)]]
    for inputs, outputs in pairwise(channels):
        stages.append([nn.MaxPool2d(2), Elan(inputs, inputs, outputs, act, taps=2, group=1)])
    return StagedBackbone(stages, channels)


def yolov5(channels: Sequence[int], act: Activation) -> Backbone:
    base = channels[0] // 2
    stages: list[list[nn.Module]] = [
        [Conv(inputs, outputs, act, 3, 2), Csp(outputs, outputs, act, depth, residual=True)]
        for (inputs, outputs), depth in zip(pairwise([base, *channels]), (1, 2, 3, 1), strict=True)
    ]
    stages[0].insert(0, Conv(3, base, act, 6, 2))
    return StagedBackbone(stages, channels)
