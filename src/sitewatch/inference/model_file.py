"""ONNX files on OpenVINO."""

import hashlib
import io
import json
import os
import platform
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sitewatch.core.errors import SettingsError
from sitewatch.inference import cache
from sitewatch.inference.card import CARD_KEY, ModelCard
from sitewatch.system.machine import cache_home, release_memory

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Read as OpenVINO is imported.

import openvino as ov
from openvino.preprocess import PrePostProcessor

Network = Callable[[np.ndarray], np.ndarray]
"""From a stack of RGB pictures to an array with a row for each. Threads may share it."""

_CORE = ov.Core()
ov.Type.f32.to_dtype()  # Its first call imports a module under a lock, and deadlocks if two threads make it at once.
# Pinned threads would fight the decoder's for the same cores.
_SETTINGS: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
_FOR_SLOW_NETWORKS: dict[str, Any] = {}
_EXACT = {"EXECUTION_MODE_HINT": "ACCURACY"}


@dataclass(frozen=True)
class OpenVinoDevice:
    """One of OpenVINO's devices, such as GPU or GPU.1."""

    name: str

    def __post_init__(self) -> None:
        try:
            _CORE.get_property(self.name, "FULL_DEVICE_NAME")
        except RuntimeError:
            raise SettingsError(
                f"OpenVINO finds no {self.name} here, only {', '.join(_CORE.available_devices)}; it needs an Intel GPU,"
                " Intel's OpenCL driver and, on Linux, the right to use /dev/dri"
            ) from None

    def compile(self, graph: ov.Model, exact: bool) -> ov.CompiledModel:
        """OpenVINO keeps the result itself, since only it knows when a new driver has made that stale."""
        settings = {"PERFORMANCE_HINT": "LATENCY", "CACHE_DIR": str(cache_home() / "sitewatch/devices")}
        return _CORE.compile_model(graph, self.name, settings | (_EXACT if exact else {}))


Backend = Callable[[Path], Network] | OpenVinoDevice
"""Where networks run, if not on the CPU. A callable runs the first network of one of Sitewatch's own files."""


def use_device_of(backend: Backend | None) -> None:
    """An OpenVINO device takes all the networks that this process compiles from now on, the verifier's too."""
    ModelFile.device = backend if isinstance(backend, OpenVinoDevice) else None


def limit_threads(count: int) -> None:
    """Limits the threads of the networks that are compiled from now on, where several processes share the cores."""
    _SETTINGS["INFERENCE_NUM_THREADS"] = count
    _FOR_SLOW_NETWORKS.clear()


def give_slow_networks(count: int) -> None:
    """Lets those that are compiled as `slow` have this many threads, whatever the limit for the others."""
    _FOR_SLOW_NETWORKS["INFERENCE_NUM_THREADS"] = count


def run_side_by_side(count: int) -> None:
    """Lets each network that is compiled from now on take this many calls at once, on a thread each."""
    _SETTINGS.update(INFERENCE_NUM_THREADS=count, NUM_STREAMS=str(count))
    _FOR_SLOW_NETWORKS.clear()


def integers_are_faster() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def inner_values(content: bytes, names: Sequence[str], inputs: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Gives the named tensors of an ONNX graph, for each input."""
    graph = _CORE.read_model(content)
    outputs = graph.add_outputs(list(names))
    compiled = _CORE.compile_model(graph, "CPU", _SETTINGS | _EXACT)
    for given in inputs:
        results = compiled(given)
        yield [results[graph.get_result_index(output)] for output in outputs]


class NetworkName(NamedTuple):
    """A model file, and the arguments of `ModelFile.compile`."""

    path: Path
    sha256: str
    shape: tuple[int, int, int]
    part: int
    exact: bool


class CompiledNetwork:
    def __init__(self, compiled: ov.CompiledModel, singly: bool) -> None:
        """`singly` is for a graph that takes one picture at a time, which on a CPU is as fast as a stack."""
        self._compiled = compiled
        self._singly = singly
        self._local = threading.local()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if self._singly and len(pixels) > 1:
            return np.concatenate([self(each[None]) for each in pixels])
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        return self._local.request.infer(pixels, share_inputs=True)[0]


class ModelFile:
    """An ONNX file. It may hold several networks side by side, the nth input leading to the nth output."""

    server: ClassVar[Callable[["NetworkName"], Network] | None] = None
    """If it is set, this process compiles nothing, and has its networks run by another."""
    device: ClassVar[OpenVinoDevice | None] = None

    def __init__(self, path: Path, backend: Backend | None = None) -> None:
        self.path = path
        self._backend = None if isinstance(backend, OpenVinoDevice) else backend
        if not path.is_file():
            raise SettingsError(f"{path}: no such model file")
        # Held open, so that a network compiled hours from now is this one, though an upgrade has replaced the file.
        self._file = path.open("rb")
        self._reading = threading.Lock()
        weakref.finalize(self, self._file.close)
        self.sha256 = hashlib.file_digest(self._file, "sha256").hexdigest()
        if not (facts := cache.read(key := ("facts", self.sha256))):
            cache.write(key, facts := json.dumps(self._facts()).encode())
        self.metadata: dict[str, str]
        self.input_shape: list[int | None]
        self.metadata, self.input_shape = json.loads(facts)
        if self._backend and not self.card:
            raise SettingsError(f"{path}: only Sitewatch's own models run on a GPU")

    @cached_property
    def card(self) -> ModelCard | None:
        return ModelCard.parse(self.metadata[CARD_KEY], self.path) if CARD_KEY in self.metadata else None

    def compile(self, shape: tuple[int, int, int], part: int = 0, exact: bool = False, slow: bool = False) -> Network:
        """Compiles it for stacks of this count, height and width.

        -1 leaves one free. `exact` rules out reduced precision. A `slow` one may be given more threads.
        """
        if ModelFile.server:
            return ModelFile.server(NetworkName(self.path.absolute(), self.sha256, shape, part, exact))
        if self._backend and not part:
            return self._backend(self.path)
        if device := ModelFile.device:
            with self._refusing(f"it cannot run on {device.name} as a model of RGB pictures"):
                return CompiledNetwork(device.compile(self._taking_pixels(shape, part), exact), shape[0] == 1)
        settings = _SETTINGS | (_FOR_SLOW_NETWORKS if slow else {}) | (_EXACT if exact else {})
        key = self._key(shape, part, settings)
        if not (stored := cache.read(key)):
            cache.write(key, stored := self._prepared(shape, part, settings))
            release_memory()
        return CompiledNetwork(_CORE.import_model(stored, "CPU", settings), shape[0] == 1)

    def _key(self, shape: tuple[int, int, int], part: int, settings: dict[str, Any]) -> object:
        processor = [_CORE.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        return self.sha256, shape, part, settings, ov.__version__, processor, os.environ.get("ONEDNN_MAX_CPU_ISA")

    def _prepared(self, shape: tuple[int, int, int], part: int, settings: dict[str, Any]) -> bytes:
        """A network that is read back from these bytes holds less memory than the one that they came from."""
        with self._refusing("this model does not take RGB pictures as a detector does"):
            compiled = _CORE.compile_model(self._taking_pixels(shape, part), "CPU", settings)
        compiled.export_model(stream := io.BytesIO())
        return stream.getvalue()

    @contextmanager
    def _refusing(self, cause: str) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, IndexError):
            raise SettingsError(f"{self.path}: {cause}") from None

    def _graph(self) -> ov.Model:
        with self._reading:
            self._file.seek(0)
            content = self._file.read()
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise SettingsError(f"{self.path}: it was overwritten while in use; start again")
        try:
            return _CORE.read_model(content)
        except RuntimeError:
            raise SettingsError(f"{self.path}: not an ONNX model; export it to ONNX first") from None

    def _facts(self) -> tuple[dict[str, str], list[int | None]]:
        graph = self._graph()
        names = graph.get_rt_info(["framework"]).astype(dict) if graph.has_rt_info(["framework"]) else {}
        entries = {name: graph.get_rt_info(["framework", name]).astype(str) for name in names}
        shape = graph.inputs[0].partial_shape if graph.inputs and graph.inputs[0].partial_shape.rank.is_static else []
        return entries, [side.get_length() if side.is_static else None for side in shape]

    def _taking_pixels(self, shape: tuple[int, int, int], part: int) -> ov.Model:
        whole = self._graph()
        graph = ov.Model([whole.get_results()[part]], [whole.get_parameters()[part]])
        graph.reshape([shape[0], 3, *shape[1:]])
        steps = PrePostProcessor(graph)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
        steps.output().tensor().set_element_type(ov.Type.f32)
        return steps.build()
