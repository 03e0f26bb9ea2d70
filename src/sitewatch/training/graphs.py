"""Traces torch modules into ONNX graphs, and shrinks the weights that those store."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxscript import optimizer
from torch import nn

OPSET = 18


def traced(
    module: nn.Module, shape: tuple[int, ...], free: Any, given: str, result: str, opset: int = OPSET
) -> onnx.ModelProto:
    """The graph is not optimised, so that each tensor keeps its torch name and the file can be trained from again."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            (torch.zeros(shape),),
            input_names=[given],
            output_names=[result],
            dynamic_shapes=(free,),
            opset_version=opset,
            optimize=False,
            verbose=False,
        )
    assert program
    model = program.model_proto
    graph = model.graph
    del graph.value_info[:]
    # The exporter's notes hold stack traces, and with them the paths of the exporting machine.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    return model


def folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Folds the constants and the batch norms, so that each weight goes straight into its layer."""
    logging.getLogger("onnxscript").setLevel(logging.ERROR)
    return optimizer.optimize(model, input_size_limit=2**31, output_size_limit=2**31)


def store_weights(model: onnx.ModelProto, kind: int) -> None:
    """Keeps the large tensors in 16-bit floats, or in 8 bits with a scale per output channel."""
    graph = model.graph
    widening = []
    for stored in list(graph.initializer):
        values = numpy_helper.to_array(stored)
        name = stored.name
        if values.dtype != np.float32 or values.ndim < 2 or values.size < 4096:
            continue
        wide = f"{name}/wide"
        for node in graph.node:
            node.input[:] = [wide if given == name else given for given in node.input]
        if kind == TensorProto.INT8 and name.endswith(".weight"):
            widening.append(store_in_8_bits(graph, stored))
        else:
            stored.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name))
            widening.append(helper.make_node("Cast", [name], [wide], to=TensorProto.FLOAT))
    for node in widening:
        graph.node.insert(0, node)


def store_in_8_bits(graph: onnx.GraphProto, stored: onnx.TensorProto, greatest: int = 127) -> onnx.NodeProto:
    """Stores weights with a scale per output channel, and returns the node that makes floats of them again."""
    whole, scales = rounded_weights(numpy_helper.to_array(stored), greatest)
    name = stored.name
    stored.CopyFrom(numpy_helper.from_array(whole.astype(np.int8), name))
    graph.initializer.append(numpy_helper.from_array(scales.ravel(), f"{name}/scales"))
    return helper.make_node("DequantizeLinear", [name, f"{name}/scales"], [f"{name}/wide"], axis=0)


def rounded_weights(weights: np.ndarray, greatest: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12) / greatest
    return (weights / scales).round(), scales
