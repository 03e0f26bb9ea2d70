"""Endless altered crops of a few thousand pictures, on which one image encoder can learn from another."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from sitewatch.core.boxes import centres, sides, size_of
from sitewatch.core.crops import cut, square_round, upper_bodies
from sitewatch.core.letterbox import resize
from sitewatch.inference.verifier import at_full_contrast
from sitewatch.training.degrade import degraded
from sitewatch.training.recipe import Augmentation

CAMERA = Augmentation(colour=0.5, grey=0.2, dim=0.15, blur=0.15, noise=0.1, compress=0.15)
LEAST_SIDE = 24
"""A person is cropped only if the longer side of their box has this many pixels."""


class Picture(NamedTuple):
    image: np.ndarray
    people: np.ndarray
    weight: float


class Views(IterableDataset[np.ndarray]):
    """Yields stacks of RGB squares. Each worker of a loader yields different ones."""

    def __init__(self, pictures: Sequence[Picture], size: int, batch: int, seed: int) -> None:
        self._pictures = pictures
        weights = np.array([picture.weight for picture in pictures], float)
        self._chances = weights / weights.sum()
        self._size = size
        self._batch = batch
        self._seed = seed

    def __iter__(self) -> Iterator[np.ndarray]:
        worker = get_worker_info()
        rng = np.random.default_rng([self._seed, worker.id if worker else 0])
        while True:
            pairs = rng.choice(len(self._pictures), (self._batch, 2), p=self._chances)
            yield np.stack([self._view(self._pictures[first], self._pictures[second], rng) for first, second in pairs])

    def _view(self, picture: Picture, other: Picture, rng: np.random.Generator) -> np.ndarray:
        """Some views hold parts of two pictures, which shows things in company that no photograph has them in."""
        view = _crop(picture, (self._size, self._size), rng)
        mixing = rng.random()
        if mixing < 0.1:
            share = rng.uniform(0.1, 0.5)
            view = cv2.addWeighted(view, 1 - share, _crop(other, size_of(view), rng), share, 0)
        elif mixing < 0.25:
            width, height = (self._size * rng.uniform(0.25, 0.7, 2)).astype(int).tolist()
            left, top = rng.integers((self._size - width, self._size - height))
            view[top : top + height, left : left + width] = _crop(other, (width, height), rng)
        view = degraded(view, CAMERA, rng)
        return at_full_contrast(view) if rng.random() < 0.9 else view


def _crop(picture: Picture, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    crop = resize(cut(picture.image, _window(picture, rng)), size)
    if rng.random() < 0.2:
        degrees = rng.uniform(-180, 180) if rng.random() < 0.4 else rng.uniform(-25, 25)
        turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1.1)
        crop = cv2.warpAffine(crop, turn, size, borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.2:
        crop = crop[..., rng.permutation(3)]  # Clothes in every colour.
    return (crop[:, ::-1] if rng.random() < 0.5 else crop).copy()


def _window(picture: Picture, rng: np.random.Generator) -> np.ndarray:
    """Gives roughly an upper body, a whole person or a head, or else any part of the picture."""
    size = size_of(picture.image)
    people = picture.people[sides(picture.people).max(1) >= LEAST_SIDE]
    if not len(people) or rng.random() < 0.35:
        aspect = math.exp(rng.uniform(-0.3, 0.3))
        extent = np.minimum(math.sqrt(rng.uniform(0.1, 1) * math.prod(size)) * np.array([aspect, 1 / aspect]), size)
        corner = rng.random(2) * (size - extent)
        return np.concatenate([corner, corner + extent])
    heights = sides(people).max(1)
    person = people[rng.choice(len(people), p=heights / heights.sum())]
    upper = upper_bodies(person[None], size)[0]
    head = upper + np.array([0.15, 0, -0.15, -0.45]) * np.tile(sides(upper), 2)
    window = (upper, square_round(person, size), head)[rng.choice(3, p=(0.5, 0.35, 0.15))]
    middle = centres(window) + sides(window) * rng.uniform(-0.1, 0.1, 2)
    half = sides(window) * rng.uniform(0.42, 0.62, 2)
    return np.concatenate([middle - half, middle + half])
