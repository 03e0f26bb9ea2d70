"""A network in training, with everything that must survive a restart: the optimiser, the EMA and the step count."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from sitewatch.core.errors import SitewatchError
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.devices import as_input, autocast, number_type
from sitewatch.networks.imagenet import ImageNetBackbone
from sitewatch.training.batches import Batch
from sitewatch.training.loss import detection_loss
from sitewatch.training.process_group import ProcessGroup
from sitewatch.training.recipe import Recipe, Schedule

MAX_GRADIENT = 10.0


def scheduler_for(
    optimiser: torch.optim.Optimizer, steps: int, final: float, decay: str = "cosine", done: int = 0
) -> LambdaLR:
    """Warms up linearly, then falls to the share `final` of the peak rate, by half a cosine or in ten steps.

    torch's own cosine and step schedulers work from the rate before, so a resumed run could not be made longer.
    """

    def share(step: int) -> float:
        warm_up = min(1.0, (step + 1) / max(1, min(300, steps // 20)))
        if decay == "step":
            return warm_up * final ** (10 * step // steps / 9)
        return warm_up * (final + (1 - final) * (1 + math.cos(math.pi * step / steps)) / 2)

    return LambdaLR(optimiser, share, last_epoch=done - 1)


def _update_ema(averaged: Sequence[Tensor], current: Sequence[Tensor], updates: Tensor | int) -> None:
    """The EMA looks back over a twentieth of the run so far."""
    decay = 1 - max(1e-4, min(1.0, 20 / (int(updates) + 1)))
    get_ema_multi_avg_fn(decay)(averaged, current, updates)


class Trainer:
    def __init__(
        self,
        network: YoloNetwork,
        recipe: Recipe,
        steps_per_epoch: int,
        group: ProcessGroup,
        guide: YoloNetwork | None = None,
    ) -> None:
        """`guide` is the larger network to distil from."""
        self.recipe = recipe
        self.steps_per_epoch = steps_per_epoch
        self._group = group
        device = group.device
        self.steps = steps_per_epoch * recipe.schedule.epochs
        self.step = 0
        if recipe.schedule.depthwise and isinstance(network.backbone, ImageNetBackbone):
            network.backbone.release_depthwise()
        self.network = _placed(network, device).train()
        self._number_type = number_type(device, recipe.schedule.precision)
        self._guide = guide and _placed(guide, device).to(self._number_type).eval().requires_grad_(False)
        self._averager = AveragedModel(self.network, multi_avg_fn=_update_ema, use_buffers=True)
        self.ema: YoloNetwork = self._averager.module.eval().requires_grad_(False)  # type: ignore[assignment]
        self._distributed = group.distributed(self.network)
        from_imagenet = recipe.pretrained and isinstance(network.backbone, ImageNetBackbone)
        self._pretrained = from_imagenet or recipe.start_from is not None
        self._optimiser = _optimiser(self.network, recipe.schedule, from_imagenet)
        # Small gradients would vanish in float16, so the loss is scaled up first.
        scaling = self._number_type == torch.float16
        self._scaler = torch.amp.GradScaler(device.type, init_scale=1024, enabled=scaling)
        self._frozen_stride = 0
        self._scheduler = self._new_scheduler()

    def learn(self, batch: Batch) -> dict[str, float]:
        """Takes one step, and returns the terms of its loss."""
        self._freeze_backbone()
        group = self._group
        scaler = self._scaler
        images = as_input(batch.pixels, group.device)
        guide_levels = self._guide(images.to(self._number_type)) if self._guide else None
        with autocast(group.device, self.recipe.schedule.precision):
            levels = self._distributed(images)
        terms = detection_loss(self.network, levels, batch.truths, self.recipe.loss, group.total, guide_levels)
        own = torch.stack(list(terms.values()))
        self._optimiser.zero_grad()
        scaler.scale(own.sum() * group.size).backward()  # The processes' losses add up, but DDP takes their mean.
        scaler.unscale_(self._optimiser)
        gradient = torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT)
        losses = group.total(own.detach())
        if not losses.sum().isfinite() or not (gradient.isfinite() or scaler.is_enabled()):
            raise SitewatchError(
                f"the loss is not finite at step {self.step + 1}, most likely because schedule.rate is too high; "
                "the last good checkpoint is kept"
            )
        scaler.step(self._optimiser)
        scaler.update()
        self.step += 1
        with warnings.catch_warnings(action="ignore"):  # It objects when the scaler has skipped the first step.
            self._scheduler.step()
        self._averager.update_parameters(self.network)
        return dict(zip(terms, losses.tolist(), strict=True))

    def _new_scheduler(self) -> LambdaLR:
        schedule = self.recipe.schedule
        return scheduler_for(self._optimiser, self.steps, schedule.final_rate, schedule.decay, self.step)

    def _freeze_backbone(self) -> None:
        schedule = self.recipe.schedule
        stride = 32 if self.step < schedule.frozen_epochs * self.steps_per_epoch else schedule.frozen_stride
        if self._pretrained and stride != self._frozen_stride:  # Freezing random weights would make no sense.
            self.network.backbone.freeze(stride)
            self._frozen_stride = stride

    def state(self) -> dict[str, Tensor]:
        parts = {"network": self.network.state_dict(), "average": self.ema.state_dict()}
        parts |= {str(index): moments for index, moments in self._optimiser.state_dict()["state"].items()}
        parts["scaler"] = {name: torch.tensor(value) for name, value in self._scaler.state_dict().items()}
        tensors = {f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()}
        return tensors | {"run/step": torch.tensor(self.step)}

    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in state.items():
            part, name = key.split("/")
            parts[part][name] = tensor
        self.step = int(parts.pop("run")["step"])
        self.network.load_state_dict(parts.pop("network"))
        self.ema.load_state_dict(parts.pop("average"))
        if scaler := parts.pop("scaler", None):
            self._scaler.load_state_dict({name: value.item() for name, value in scaler.items()})
        moments = {int(index): named for index, named in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        self._averager.n_averaged.fill_(self.step)
        self._scheduler = self._new_scheduler()
        # The fused optimisers need each moment laid out in memory as its parameter is.
        for parameter, named in self._optimiser.state.items():
            for name in named.keys() - {"step"}:
                named[name] = torch.empty_like(parameter).copy_(named[name])


def _placed(network: YoloNetwork, device: torch.device) -> YoloNetwork:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _optimiser(network: YoloNetwork, schedule: Schedule, pretrained: bool) -> torch.optim.Optimizer:
    """Makes the optimiser. Weights decay, but biases and normalisation do not."""
    groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for name, parameter in network.named_parameters():
        share = schedule.backbone_rate if pretrained and name.startswith("backbone.") else 1
        groups[share * schedule.rate, schedule.weight_decay if parameter.ndim > 1 else 0].append(parameter)
    settings: list[dict[str, Any]] = [
        {"params": parameters, "lr": peak, "weight_decay": decay} for (peak, decay), parameters in groups.items()
    ]
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(settings, momentum=0.937, nesterov=True)
    if schedule.optimiser == "adam":
        return torch.optim.Adam(settings, betas=(0.937, 0.999), fused=True)
    return torch.optim.AdamW(settings, betas=(0.9, 0.99), fused=True)
