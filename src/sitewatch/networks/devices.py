"""The devices that torch can use."""

import torch

from sitewatch.core.errors import SettingsError


def device_called(name: str) -> torch.device:
    """`auto` is a GPU if there is one."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = [*(["cuda"] if gpus else []), *gpus, "cpu"]
    if name not in ("auto", *devices):
        raise SettingsError(f"this machine has no device {name}; it has {', '.join(devices)}")
    return torch.device(devices[0] if name == "auto" else name)
