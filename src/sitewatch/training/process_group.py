"""The processes that share a run, each taking a part of every batch. Without a launcher there is just one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor, nn

PATIENCE = timedelta(hours=12)
"""The others wait while the leader has the teacher look at every picture."""

T = TypeVar("T")


class ProcessGroup:
    def __init__(self, device: torch.device) -> None:
        self._state = PartialState(cpu=device.type == "cpu", timeout=PATIENCE)
        self.rank: int = self._state.process_index
        self.size: int = self._state.num_processes
        self.device: torch.device = self._state.device if self.size > 1 else device

    @property
    def leads(self) -> bool:
        """Only the leader writes files and reports."""
        return self.rank == 0

    def leader_first(self) -> AbstractContextManager[None]:
        return self._state.main_process_first()

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def joined(self, share: list[T]) -> list[T]:
        """Undoes `share`."""
        shares: list[list[T]] = gather_object([share])
        return [shares[index % self.size][index // self.size] for index in range(sum(map(len, shares)))]

    def total(self, tensor: Tensor) -> Tensor:
        return _Total.apply(tensor) if self.size > 1 else tensor

    def add_up_gradients(self, network: nn.Module) -> None:
        if self.size > 1:
            gradients = [each.grad for each in network.parameters() if each.grad is not None]
            totals = self.total(torch.cat([each.flatten() for each in gradients]))
            for gradient, total in zip(gradients, totals.split([each.numel() for each in gradients]), strict=True):
                gradient.copy_(total.view(gradient.shape))

    def share_batch_norms(self, network: nn.Module) -> None:
        """So that they see the whole batch. torch's own class for this runs only on GPUs."""
        for module in network.modules():
            if self.size > 1 and type(module) is nn.BatchNorm2d:
                module.__class__ = _SharedBatchNorm


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        return reduce(tensor, "sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return reduce(gradients[0].contiguous(), "sum")


class _SharedBatchNorm(nn.BatchNorm2d):
    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        variance, mean = torch.var_mean(x.float(), (0, 2, 3), correction=0)
        moments = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * x[:, 0].numel()
        count, total, squares = _Total.apply(moments)
        mean = total / count
        variance = (squares / count - mean**2).clamp(min=0)
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance * count / (count - 1), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        return torch.addcmul((self.bias - mean * scale)[:, None, None], x, scale[:, None, None]).to(x.dtype)
