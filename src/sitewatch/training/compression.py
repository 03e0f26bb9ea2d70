"""Compresses the weights of a transformer's ONNX graph with NNCF."""

import logging
import os

import onnx
from torch import Tensor

from sitewatch.training.graphs import folded

# NNCF, and ONNX Runtime, on which it measures a graph, both report usage unless these are set as they are imported.
os.environ["NNCF_CI"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import nncf

nncf.set_log_level(logging.ERROR)
nncf.disable_logging()
GROUP_SIZE = 32
"""This many 4-bit weights share a scale."""


def rounded_to_4_bits(weights: Tensor) -> Tensor:
    """Gives a linear layer's weights as `with_4_bit_weights` rounds them. It then stores these without further loss."""
    groups = weights.unflatten(1, (-1, GROUP_SIZE))
    low, high = groups.aminmax(dim=2, keepdim=True)
    low = low.clamp(max=0)
    step = ((high.clamp(min=0) - low) / 15).clamp(min=1e-7)
    lowest = (low / step).round()
    return ((groups / step).round().clamp(lowest, lowest + 15) * step).flatten(1)


def with_4_bit_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Compresses the matrices of a transformer. Its activations stay floats."""
    return nncf.compress_weights(
        folded(model),
        mode=nncf.CompressWeightsMode.INT4_ASYM,
        group_size=GROUP_SIZE,
        all_layers=True,
        # OpenVINO cannot read what NNCF makes of these.
        ignored_scope=nncf.IgnoredScope(types=["Conv", "Gemm"], validate=False),
        advanced_parameters=nncf.AdvancedCompressionParameters(
            group_size_fallback_mode=nncf.GroupSizeFallbackMode.IGNORE
        ),
    )
