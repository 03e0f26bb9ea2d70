"""The processes that share a run, each taking a part of every batch. Without a launcher there is just one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor, nn
from torch.distributed.nn.functional import all_reduce

TIMEOUT = timedelta(hours=12)
"""The other processes wait this long while the main one runs the teacher over every picture."""

T = TypeVar("T")


class ProcessGroup:
    def __init__(self, device: torch.device) -> None:
        self._state = PartialState(cpu=device.type == "cpu", timeout=TIMEOUT)
        self.rank: int = self._state.process_index
        self.size: int = self._state.num_processes
        self.device: torch.device = self._state.device if self.size > 1 else device

    @property
    def is_main(self) -> bool:
        """Only the main process writes files and reports."""
        return self.rank == 0

    def main_first(self) -> AbstractContextManager[None]:
        return self._state.main_process_first()

    def shard(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def gather(self, shard: list[T]) -> list[T]:
        """Undoes `shard`."""
        shards: list[list[T]] = gather_object([shard])
        return [shards[index % self.size][index // self.size] for index in range(sum(map(len, shards)))]

    def total(self, tensor: Tensor) -> Tensor:
        """Adds a tensor up over the processes. No gradient passes through it."""
        return reduce(tensor, "sum") if self.size > 1 else tensor

    def distributed(self, network: nn.Module) -> nn.Module:
        """Wraps a network so that its gradients are averaged, and its batch statistics shared, over the processes."""
        if self.size == 1:
            return network
        for module in network.modules():
            if type(module) is nn.BatchNorm2d:
                module.__class__ = _SyncBatchNorm
        # The backbone is frozen for a part of the run, and its parameters are unused meanwhile.
        options = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
        accelerator = Accelerator(cpu=self.device.type == "cpu", mixed_precision="no", kwargs_handlers=[options])
        return accelerator.prepare_model(network)


class _SyncBatchNorm(nn.BatchNorm2d):
    """Normalises over the whole batch. torch's own class for this runs only on GPUs."""

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        variance, mean = torch.var_mean(x.float(), (0, 2, 3), correction=0)
        moments = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * x[:, 0].numel()
        count, total, squares = all_reduce(moments)
        mean = total / count
        variance = (squares / count - mean**2).clamp(min=0)
        with torch.no_grad():
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance * count / (count - 1), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        return torch.addcmul((self.bias - mean * scale)[:, None, None], x, scale[:, None, None]).to(x.dtype)
