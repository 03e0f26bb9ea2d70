"""ImageNet backbones from timm, rearranged to fine-tune quickly on a CPU."""

import logging
from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sitewatch.core.errors import SettingsError
from sitewatch.networks.backbones import STRIDES, Backbone


class FoldedConv(nn.Module):
    """A convolution with the fixed statistics of the batch normalisation after it folded into its weights.

    Small batches of changing size would only spoil those statistics, and folding saves a pass over the features.
    """

    scale: Tensor

    def __init__(self, conv: nn.Conv2d, norm: Any) -> None:
        super().__init__()
        self.stride = conv.stride
        self.padding = conv.padding
        self.dilation = conv.dilation
        self.groups = conv.groups
        scale = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach()
        bias = (norm.bias + scale * ((0 if conv.bias is None else conv.bias) - norm.running_mean)).detach()
        self.register_buffer("scale", scale[:, None, None, None])
        if conv.groups == 1:
            self.weight = conv.weight
            self.bias = nn.Parameter(bias)
        else:
            # Depthwise kernels hold 3% of the weights, but on a CPU their gradients take most of a step.
            self.register_buffer("weight", conv.weight.detach())
            self.register_buffer("bias", bias)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight * self.scale
        if self.groups > 1 and self.stride != (1, 1) and x.requires_grad and x.is_cpu and x.dtype == torch.bfloat16:
            # On a CPU, the backward pass of a strided depthwise convolution has no fast bfloat16 kernel.
            dense = F.conv2d(x, weight, self.bias, 1, self.padding, self.dilation, self.groups)
            return F.avg_pool2d(dense, 1, self.stride)
        return F.conv2d(x, weight, self.bias, self.stride, self.padding, self.dilation, self.groups)


def fold_batch_norms(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if type(conv) is nn.Conv2d and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, FoldedConv(conv, norm))
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))


class ImageNetBackbone(Backbone):
    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        logging.getLogger("timm").setLevel(logging.ERROR)  # It would warn that the classifier's weights go unused.
        try:
            body: Any = timm.create_model(name, pretrained=pretrained, features_only=True)
        except (RuntimeError, OSError) as error:
            raise SettingsError(f"the backbone {name} cannot be loaded: {error}") from None
        if tuple(body.feature_info.reduction()[-4:]) != STRIDES:
            raise SettingsError(f"the backbone {name} has no features at strides 4, 8, 16 and 32")
        fold_batch_norms(body)
        self.body = body
        self.channels = body.feature_info.channels()[-4:]
        self.register_buffer("mean", torch.tensor(body.pretrained_cfg["mean"]).view(1, 3, 1, 1))
        self.register_buffer("deviation", torch.tensor(body.pretrained_cfg["std"]).view(1, 3, 1, 1))

    def release_depthwise(self) -> None:
        """Lets the depthwise kernels learn too, which costs a GPU little."""
        for module in self.modules():
            if isinstance(module, FoldedConv) and module.groups > 1:
                module.weight = nn.Parameter(module.weight)
                module.bias = nn.Parameter(module.bias)

    def last_module(self, stride: int) -> nn.Module:
        # timm flattens some families' stages, and then spells their names with an underscore for the dot.
        modules = {name.replace(".", "_"): module for name, module in self.body.named_modules()}
        return modules[self.body.feature_info.module_name()[-4:][STRIDES.index(stride)].replace(".", "_")]

    def forward(self, x: Tensor) -> list[Tensor]:
        return self.body((x - self.mean) / self.deviation)[-4:]
