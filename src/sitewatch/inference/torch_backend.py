"""Runs a model file on torch, rebuilt from the weights that it holds. This is how watching uses a GPU."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from sitewatch.inference.model_file import Network
from sitewatch.inference.torch_weights import read_network
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.devices import as_input, autocast, device_called


@dataclass(frozen=True)
class TorchBackend:
    device: str
    precision: str = "float16"

    def __post_init__(self) -> None:
        device_called(self.device)

    def __call__(self, path: Path) -> Network:
        return _loaded(self, path, path.stat().st_mtime_ns)


@cache
def _loaded(backend: TorchBackend, path: Path, changed: int) -> Network:
    device = device_called(backend.device)
    network = read_network(path)[0].to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    forward = network.detect if isinstance(network, YoloNetwork) else network

    def run(pixels: np.ndarray) -> np.ndarray:
        with torch.no_grad(), autocast(device, backend.precision):
            return forward(as_input(pixels, device)).float().cpu().numpy()

    return run
