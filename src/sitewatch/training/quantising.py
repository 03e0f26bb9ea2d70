"""Turns a detector's float ONNX graph into one whose convolutions run on 8-bit integers.

NNCF's `quantize` cannot serve here. MobileNet's channels differ widely in range, and on the people model it costs 2.4
points of AP50 or more, where this costs 0.4. This one balances the channels of each convolution's input first.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxscript import optimizer

from sitewatch.inference.model_file import inner_values
from sitewatch.training.graphs import folded, rounded_weights, store_in_8_bits

COVERED = 0.98
"""A tensor's range holds all of its values in this share of the pictures."""
GREATEST_WEIGHT = 63
"""Seven bits. With eight, processors without VNNI overflow as they add pairs of products."""
_PASSING = {"Concat", "Resize", "MaxPool"}
"""These move values without changing them, so they work on integers if their inputs are integers."""


@dataclass
class _Values:
    """A tensor's least, greatest and mean value, each shaped (pictures, channels)."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray


def quantised(model: onnx.ModelProto, pictures: Iterable[np.ndarray]) -> onnx.ModelProto:
    """`pictures` are inputs of the graph, on which the range of each tensor is measured."""
    model = folded(model)
    _Quantiser(model, pictures).rewrite()
    optimizer.remove_unused_nodes(model)
    return model


class _Quantiser:
    def __init__(self, model: onnx.ModelProto, pictures: Iterable[np.ndarray]) -> None:
        self._graph = graph = model.graph
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._producers = {name: node for node in graph.node for name in node.output}
        self._uses = Counter(name for node in graph.node for name in node.input)
        convolutions = [node for node in graph.node if node.op_type == "Conv" and not self._on_a_mean(node)]
        self._consumers = {node.input[0]: node for node in convolutions}
        names = self._worth_rounding(list(self._consumers))
        measured = [
            [(each.min((0, 2, 3)), each.max((0, 2, 3)), each.mean((0, 2, 3))) for each in tensors]
            for tensors in inner_values(model.SerializeToString(), names, pictures)
        ]
        self._values = {
            name: _Values(*np.stack([each[index] for each in measured], axis=1)) for index, name in enumerate(names)
        }

    def rewrite(self) -> None:
        nodes = []
        for node in self._graph.node:
            if node.op_type == "Conv":
                nodes.append(self._integer_weights(node))
            node.input[:] = [f"{name}/rounded" if name in self._values else name for name in node.input]
            nodes.append(node)
            for name in self._values.keys() & node.output:
                nodes += self._rounding(name)
        self._graph.ClearField("node")
        self._graph.ClearField("value_info")
        self._graph.node.extend(nodes)

    def _on_a_mean(self, node: onnx.NodeProto) -> bool:
        """Attention's small convolutions cost nothing and are easily upset, so their inputs stay floats."""
        for _ in range(4):
            if not node.input or node.input[0] not in self._producers:
                return False
            if (node := self._producers[node.input[0]]).op_type == "ReduceMean":
                return True
        return False

    def _worth_rounding(self, waiting: list[str]) -> list[str]:
        """Gives these tensors, and those that they are only moved from."""
        names = set()
        while waiting:
            if producer := self._producers.get(name := waiting.pop()):
                names.add(name)
                if producer.op_type in _PASSING:
                    waiting += producer.input[: None if producer.op_type == "Concat" else 1]
        return sorted(names)

    def _rounding(self, name: str) -> list[onnx.NodeProto]:
        values = self._values[name]
        nodes = []
        given = name
        consumer = self._consumers.get(name)
        depthwise = consumer is not None and self._weights(consumer).shape[1] == 1
        if consumer and not depthwise and self._uses[name] == 1 and self._producers[name].op_type not in _PASSING:
            nodes.append(self._balancing(name, consumer))
            given = nodes[0].output[0]
        low, high = (values.low, values.high) if depthwise else (values.low.min(1), values.high.max(1))
        low, high = np.quantile(low, 1 - COVERED, axis=0).clip(max=0), np.quantile(high, COVERED, axis=0).clip(1e-3)
        step = np.asarray((high - low) / 255, np.float32)
        scale = self._add(f"{name}/step", step), self._add(f"{name}/zero", np.asarray((-low / step).round(), np.uint8))
        return [
            *nodes,
            helper.make_node("QuantizeLinear", [given, *scale], [f"{name}/whole"], axis=1),
            helper.make_node("DequantizeLinear", [f"{name}/whole", *scale], [f"{name}/rounded"], axis=1),
        ]

    def _balancing(self, name: str, consumer: onnx.NodeProto) -> onnx.NodeProto:
        """A few loud channels would leave the rest few levels, so the weights take on half of the difference."""
        values = self._values[name]
        weights = self._weights(consumer)
        reach = np.quantile(np.maximum(-values.low, values.high), COVERED, axis=0)
        factors = np.sqrt(np.abs(weights).max((0, 2, 3)).clip(1e-6) / reach.clip(1e-3 + reach.max() / 100))
        factors = factors.astype(np.float32)
        values.low = values.low * factors
        values.high = values.high * factors
        values.mean = values.mean * factors
        self._replace(consumer.input[1], weights / factors[:, None, None])
        return helper.make_node(
            "Mul", [name, self._add(f"{name}/factors", factors[:, None, None])], [f"{name}/balanced"]
        )

    def _integer_weights(self, node: onnx.NodeProto) -> onnx.NodeProto:
        """The bias takes up the mean error of the rounding."""
        weights = self._weights(node)
        values = self._values.get(node.input[0])
        depthwise = weights.shape[1] == 1
        greatest = GREATEST_WEIGHT if values and not depthwise else 127
        if values and len(node.input) > 2 and (depthwise or weights.shape[1] == values.mean.shape[1]):
            errors = (np.multiply(*rounded_weights(weights, greatest)) - weights).sum((2, 3))
            mean = values.mean.mean(0)
            drift = errors[:, 0] * mean if depthwise else errors @ mean
            node.input[2] = self._add(f"{node.output[0]}/bias", self._array(node.input[2]) - drift)
        widening = store_in_8_bits(self._graph, self._stored[node.input[1]], greatest)
        node.input[1] = widening.output[0]
        return widening

    def _weights(self, convolution: onnx.NodeProto) -> np.ndarray:
        return self._array(convolution.input[1])

    def _array(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self._stored[name])

    def _add(self, name: str, values: np.ndarray) -> str:
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def _replace(self, name: str, values: np.ndarray) -> None:
        self._stored[name].CopyFrom(numpy_helper.from_array(values, name))
