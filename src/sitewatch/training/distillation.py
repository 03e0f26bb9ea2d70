"""Teaches an image encoder that merges tokens, and has 4-bit weights, to give the vectors of the published one."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from sitewatch.core.progress import Progress, Report
from sitewatch.networks.devices import as_input, autocast
from sitewatch.networks.token_merging import MergingEncoder
from sitewatch.training.compression import rounded_to_4_bits
from sitewatch.training.recipe import VerifierRecipe
from sitewatch.training.trainer import scheduler_for


class _Rounding(nn.Module):
    """Rounds weights as the file will. The gradient passes as if they were not rounded."""

    def forward(self, weights: Tensor) -> Tensor:
        return weights + (rounded_to_4_bits(weights.detach()) - weights.detach())


def distilled(
    vision: Any, recipe: VerifierRecipe, stacks: Iterable[Tensor], sentences: Tensor, report: Report
) -> MergingEncoder:
    """`vision` is the published encoder. It learns on the device of `sentences`, which are unit vectors."""
    device = sentences.device
    teacher = deepcopy(vision).to(device)
    student = MergingEncoder(deepcopy(vision), recipe.tokens).to(device).requires_grad_()
    compressed = [
        layer
        for part in (student.vision.encoder, student.vision.head.mlp)
        for layer in part.modules()
        if isinstance(layer, nn.Linear)
    ]
    for layer in compressed:
        parametrize.register_parametrization(layer, "weight", _Rounding())
    optimiser = torch.optim.AdamW(student.parameters(), recipe.rate, (0.9, 0.98), weight_decay=0, fused=True)
    scheduler = scheduler_for(optimiser, recipe.steps, final=0)
    contrasts = F.normalize(sentences - sentences.mean(0), dim=1)
    for step, stack in zip(range(recipe.steps), stacks, strict=False):
        loss = _loss(student, teacher, as_input(stack.to(device, non_blocking=True), device), contrasts)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(student.parameters(), 1)
        optimiser.step()
        scheduler.step()
        report(Progress("training", step + 1, recipe.steps))
    for layer in compressed:
        parametrize.remove_parametrizations(layer, "weight")
    return student.cpu().requires_grad_(False)


def _loss(student: MergingEncoder, teacher: Any, images: Tensor, contrasts: Tensor) -> Tensor:
    """Compares the vectors, above all in the directions that tell sentences apart, and each token with its patches.

    The tokens keep what the encoder knows of things that are small in these pictures, or that no sentence asks about.
    """
    with autocast(images.device, "auto"):
        with torch.no_grad():
            taught = teacher(pixel_values=2 * images - 1)
        vectors, tokens, members = student.encode(images)
    errors = vectors - F.normalize(taught.pooler_output.float(), dim=1)
    patches = taught.last_hidden_state.float()
    patches, tokens = (each - patches.mean((0, 1)) for each in (patches, tokens))
    token_error = 1 - F.cosine_similarity(tokens, members @ patches, dim=2).mean()
    sentence_error = (errors @ contrasts.T).square().mean() * errors.shape[1] / 2
    return errors.square().sum(1).mean() / 2 + sentence_error + token_error
