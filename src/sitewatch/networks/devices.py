"""The devices that torch can use."""

import numpy as np
import torch
from torch import Tensor

from sitewatch.core.errors import SettingsError


def device_called(name: str) -> torch.device:
    """`auto` is a GPU if there is one."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices = [*(["cuda"] if gpus else []), *gpus, "cpu"]
    if name not in ("auto", *devices):
        raise SettingsError(f"this machine has no device {name}; it has {', '.join(devices)}")
    return torch.device(devices[0] if name == "auto" else name)


def number_type(device: torch.device, precision: str) -> torch.dtype:
    """`auto` is bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def autocast(device: torch.device, precision: str) -> torch.autocast:
    mixed = (kind := number_type(device, precision)) != torch.float32
    return torch.autocast(device.type, kind if mixed else None, mixed)


def as_input(pixels: np.ndarray | Tensor, device: torch.device | str = "cpu") -> Tensor:
    """Converts a stack of RGB pictures to the tensor that a network takes."""
    return torch.as_tensor(pixels).to(device).permute(0, 3, 1, 2).float().div_(255)
