"""ONNX files on OpenVINO."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from sitewatch.core.card import CARD_KEY, ModelCard
from sitewatch.core.errors import SettingsError

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Read as OpenVINO is imported.

import openvino as ov
from openvino.preprocess import PrePostProcessor

_CORE = ov.Core()


def limit_threads(count: int) -> None:
    """For the networks that are compiled from now on, where several processes share the cores."""
    _CORE.set_property("CPU", {"INFERENCE_NUM_THREADS": count})


def inner_values(content: bytes, names: Sequence[str], inputs: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """The named tensors of an ONNX graph, for each input."""
    graph = _CORE.read_model(content)
    outputs = graph.add_outputs(list(names))
    compiled = _CORE.compile_model(graph, "CPU", {"EXECUTION_MODE_HINT": "ACCURACY"})
    for given in inputs:
        results = compiled(given)
        yield [results[graph.get_result_index(output)] for output in outputs]


class Network:
    """One compiled graph, from a stack of RGB pictures to an array. Threads may share it."""

    def __init__(self, graph: ov.Model, exact: bool) -> None:
        steps = PrePostProcessor(graph)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
        steps.output().tensor().set_element_type(ov.Type.f32)
        # Pinned threads would fight the decoder's for the same cores.
        settings = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
        if exact:
            settings["EXECUTION_MODE_HINT"] = "ACCURACY"
        self._compiled = _CORE.compile_model(steps.build(), "CPU", settings)
        self._local = threading.local()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        return self._local.request.infer(pixels, share_inputs=True)[0]


class ModelFile:
    """An ONNX file. It may hold several networks side by side, the nth input leading to the nth output."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise SettingsError(f"{path}: no such model file")
        try:
            self._graph = _CORE.read_model(path.read_bytes())
        except RuntimeError:
            raise SettingsError(f"{path}: not an ONNX model; export it to ONNX first") from None

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def card(self) -> ModelCard | None:
        text = self.metadata(CARD_KEY)
        return None if text is None else ModelCard.parse(text, self.path)

    def metadata(self, key: str) -> str | None:
        entry = ["framework", key]
        return self._graph.get_rt_info(entry).astype(str) if self._graph.has_rt_info(entry) else None

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return tuple(side.get_length() if side.is_static else None for side in self._graph.input(0).partial_shape)

    def compile(self, shape: tuple[int, int, int], part: int = 0, exact: bool = False) -> Network:
        """For stacks of this count, height and width. -1 leaves one free. `exact` rules out reduced precision."""
        graph = self._graph.clone()
        try:
            graph = ov.Model([graph.get_results()[part]], [graph.get_parameters()[part]])
            graph.reshape([shape[0], 3, *shape[1:]])
            return Network(graph, exact)
        except (RuntimeError, IndexError):
            raise SettingsError(f"{self.path}: this model does not take RGB pictures as a detector does") from None
