"""The batch of each training step. It depends only on the seed and the step, so a resumed run sees the same."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sitewatch.core.boxes import Size, sides
from sitewatch.core.letterbox import STRIDE
from sitewatch.training.corpus import Example, Truth
from sitewatch.training.degrade import degraded
from sitewatch.training.geometry import Scene, mosaic, placed
from sitewatch.training.recipe import Recipe

CACHE_BYTES = 3 * 2**30


@dataclass(frozen=True)
class Batch:
    pixels: np.ndarray
    truths: list[Truth]


def as_input(pixels: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """A stack of RGB pictures as a network takes it."""
    return torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2).float().div_(255)


class Batches:
    def __init__(self, examples: Sequence[Example], recipe: Recipe) -> None:
        self.examples, self.recipe = examples, recipe
        self.steps_per_epoch = math.ceil(len(examples) / recipe.schedule.batch)
        weights = np.cumsum([example.weight for example in examples])
        self._cumulative_share = weights / weights[-1]
        self._cache: dict[int, np.ndarray] = {}
        self._cached_bytes = 0

    def __len__(self) -> int:
        return self.steps_per_epoch * self.recipe.schedule.epochs

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, step])
        settings = self.recipe.augment
        long_sides = settings.sizes or (self.recipe.input.size,)
        long_side = int(rng.choice(long_sides))
        canvas = self._canvas(long_side, rng)
        count = max(2, round(self.recipe.schedule.batch * (min(long_sides) / long_side) ** 2))
        scenes = [
            mosaic([self._draw(rng) for _ in range(4)], canvas, settings, rng)
            if rng.random() < settings.mosaic and step < settings.mosaic_until * len(self)
            else placed(self._draw(rng), canvas, settings, rng)
            for _ in range(count)
        ]
        pixels = np.stack([degraded(scene.image, settings, rng) for scene in scenes])
        return Batch(pixels, [scene.truth for scene in scenes])

    def box_sizes(self, steps: int = 100) -> np.ndarray:
        """Widths and heights as the network will meet them, after augmentation."""
        truths = [truth for step in range(min(steps, len(self))) for truth in self[step].truths]
        return np.concatenate([sides(truth.boxes[~truth.ignored]) for truth in truths])

    def _canvas(self, long_side: int, rng: np.random.Generator) -> Size:
        """Shaped as at inference: a square for a person's crop, else mostly landscape."""
        if self.recipe.input.region == "person":
            return long_side, long_side
        short_side = math.ceil(0.7 * long_side / STRIDE) * STRIDE
        return (long_side, short_side) if rng.random() < 0.7 else (short_side, long_side)

    def _draw(self, rng: np.random.Generator) -> Scene:
        index = int(np.searchsorted(self._cumulative_share, rng.random()))
        example, image = self.examples[index], self._cache.get(index)
        if image is None:
            image = example.read()
            if self._cached_bytes + image.nbytes <= CACHE_BYTES:
                self._cache[index] = image
                self._cached_bytes += image.nbytes
        return Scene(image, example.truth)
