"""The batch of each training step. It depends only on the seed and the step, so a resumed run sees the same."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, cast

import numpy as np
import psutil
import torch
from torch.utils.data import DataLoader, Dataset

from sitewatch.core.boxes import Size, sides
from sitewatch.core.letterbox import STRIDE
from sitewatch.training.corpus import Example, Truth
from sitewatch.training.degrade import degraded
from sitewatch.training.geometry import LabelledImage, mosaic, placed
from sitewatch.training.recipe import Recipe

CACHE_SHARE = 0.2
"""Decoded pictures are kept in this share of the memory that is free at the start."""


class Batch(NamedTuple):
    pixels: torch.Tensor
    """As a tensor in a tuple, it comes from a helper through shared memory instead of a pipe."""
    truths: list[Truth]


class Batches:
    def __init__(self, examples: Sequence[Example], recipe: Recipe, rank: int = 0, processes: int = 1) -> None:
        """Of several `processes`, it makes only the part of each batch that falls to this `rank`."""
        self.examples = examples
        self.recipe = recipe
        self._rank = rank
        self._processes = processes
        self.steps_per_epoch = math.ceil((recipe.schedule.epoch_size or len(examples)) / recipe.schedule.batch)
        weights = np.cumsum([example.weight for example in examples])
        self._cumulative_share = weights / weights[-1]
        self._cache: dict[int, np.ndarray] = {}
        self._cache_room = CACHE_SHARE * psutil.virtual_memory().available / processes

    def __len__(self) -> int:
        return self.steps_per_epoch * self.recipe.schedule.epochs

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, step])
        settings = self.recipe.augment
        long_sides = settings.sizes or (self.recipe.input.size,)
        long_side = int(rng.choice(long_sides))
        canvas = self._canvas(long_side, rng)
        count = max(2, self._processes, round(self.recipe.schedule.batch * (min(long_sides) / long_side) ** 2))
        mosaics = settings.mosaic if step < settings.mosaic_until * len(self) else 0
        pictures = [self._picture(canvas, mosaics, own) for own in rng.spawn(count)[self._rank :: self._processes]]
        pixels = np.stack([picture.image for picture in pictures])
        return Batch(torch.from_numpy(pixels), [picture.truth for picture in pictures])

    def starting_at(self, step: int, helpers: int) -> Iterator[Batch]:
        """With `helpers`, that many other processes make the batches ahead of time."""
        if helpers:  # They share what is in the cache when they start, but not what they add.
            sizes = np.cumsum([3 * math.prod(example.size) for example in self.examples])
            with ThreadPoolExecutor(helpers) as threads:
                list(threads.map(self._image, range(np.searchsorted(sizes, self._cache_room))))
            self._cache_room = 0
        steps = range(step, len(self))
        dataset = cast(Dataset[Batch], self)
        return iter(DataLoader(dataset, batch_size=None, sampler=steps, num_workers=helpers, pin_memory=helpers > 0))

    def box_sizes(self, steps: int = 100) -> np.ndarray:
        """Gives widths and heights as the network will meet them, after augmentation."""
        truths = [truth for step in range(min(steps, len(self))) for truth in self[step].truths]
        return np.concatenate([sides(truth.boxes[~truth.ignored]) for truth in truths])

    def _picture(self, canvas: Size, mosaics: float, rng: np.random.Generator) -> LabelledImage:
        settings = self.recipe.augment
        if rng.random() < mosaics:
            picture = mosaic([self._draw(rng) for _ in range(4)], canvas, settings, rng)
        else:
            picture = placed(self._draw(rng), canvas, settings, rng)
        return LabelledImage(degraded(picture.image, settings, rng), picture.truth)

    def _canvas(self, long_side: int, rng: np.random.Generator) -> Size:
        """Chooses a canvas shaped as at inference: a square for a person's crop, and otherwise mostly landscape."""
        if self.recipe.input.region == "person":
            return long_side, long_side
        short_side = math.ceil(0.7 * long_side / STRIDE) * STRIDE
        return (long_side, short_side) if rng.random() < 0.7 else (short_side, long_side)

    def _draw(self, rng: np.random.Generator) -> LabelledImage:
        index = int(np.searchsorted(self._cumulative_share, rng.random()))
        return LabelledImage(self._image(index), self.examples[index].truth)

    def _image(self, index: int) -> np.ndarray:
        image = self._cache.get(index)
        if image is None:
            image = self.examples[index].read()
            if image.nbytes <= self._cache_room:
                self._cache[index] = image
                self._cache_room -= image.nbytes
        return image
