"""What normal movement looks like in each cell of one camera's view."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from sitewatch.motion.features import DIRECTIONS
from sitewatch.motion.settings import MotionSettings

SAMPLES_PER_CELL = 128
SAMPLES_PER_FIT = 400
ASSUMED_SPEED = 40.0
"""Pixels a second: a walk across the picture in eight seconds. It stands in where nothing has yet moved."""
WALKING = 0.9
"""A brisk walk, in body heights a second."""


@dataclass(frozen=True)
class Reservoir:
    """A bounded sample of each cell's movements. New ones push out old ones at random."""

    samples: np.ndarray
    counts: np.ndarray
    """How many each cell has ever been given."""

    @classmethod
    def of(cls, maps: Iterable[np.ndarray], grid: tuple[int, ...], settings: MotionSettings) -> "Reservoir":
        reservoir = cls(np.zeros((*grid, SAMPLES_PER_CELL, DIRECTIONS), np.float16), np.zeros(grid, np.int64))
        rng = np.random.default_rng(0)
        for features in maps:
            reservoir.add(features, settings, rng, horizon=np.inf)
        return reservoir

    def add(self, features: np.ndarray, settings: MotionSettings, rng: np.random.Generator, horizon: float) -> None:
        """Each cell holds an even sample of about its latest `horizon` movements."""
        if not features.any():
            return
        rows, columns = np.nonzero(features.max(2) > settings.still)
        seen = self.counts[rows, columns]
        slots = np.where(seen < SAMPLES_PER_CELL, seen, rng.integers(np.minimum(seen + 1, horizon).astype(np.int64)))
        kept = slots < SAMPLES_PER_CELL
        self.samples[rows[kept], columns[kept], slots[kept]] = features[rows[kept], columns[kept]]
        self.counts[rows, columns] += 1


@dataclass(frozen=True)
class Normal:
    centres: np.ndarray
    """Shaped (rows, columns, clusters + 1, directions). The spare one is stillness, which is always normal."""
    speeds: np.ndarray
    """Per cell, the speed that nine movements in ten stay under."""
    experience: np.ndarray
    """Per cell, how many movements were seen round it."""

    @classmethod
    def fit(cls, reservoir: Reservoir, settings: MotionSettings) -> "Normal":
        grid = reservoir.counts.shape
        rng = np.random.default_rng(0)
        cv2.setRNGSeed(1)
        centres = np.zeros((*grid, settings.clusters + 1, DIRECTIONS), np.float32)
        speeds = np.zeros(grid, np.float32)
        experience = np.zeros(grid, np.float32)
        movements = reservoir.samples.astype(np.float32)
        held = np.arange(SAMPLES_PER_CELL) < reservoir.counts[..., None]
        fastest = reduce(np.maximum, movements.T).T
        overall = _usual_speed(fastest[held], ASSUMED_SPEED)
        for cell in np.ndindex(grid):
            near = tuple(slice(max(0, at - by), at + by + 1) for at, by in zip(cell, settings.neighbours, strict=True))
            samples = movements[near][held[near]]
            speeds[cell] = max(_usual_speed(fastest[near][held[near]], overall), 0.6 * overall)
            experience[cell] = reservoir.counts[near].sum()
            if count := min(settings.clusters, len(samples) // 8):
                until = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0.0)
                chosen = samples[rng.permutation(len(samples))[:SAMPLES_PER_FIT]]
                centres[cell][:count] = cv2.kmeans(chosen, count, None, until, 1, cv2.KMEANS_PP_CENTERS)[2]
        return cls(centres, speeds, experience)

    def walking_speeds(self, heights: np.ndarray, enough: int) -> np.ndarray:
        """A walk is usual for whoever is in a cell, given their height, until it has seen `enough` movements."""
        return WALKING * heights * np.exp(-((self.experience / enough) ** 2))

    def distances(
        self, features: np.ndarray, settings: MotionSettings, walking: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Per cell, how far its features are from normal."""
        if not features.any():
            return np.zeros(features.shape[:2], np.float32)
        gaps = features[:, :, None].astype(np.float32) - self.centres
        if not settings.relative:
            return np.sqrt((gaps**2).sum(3).min(2))
        # Less movement than a cluster has is no novelty. Speed counts too, as clusters also form round rare haste.
        novelty = np.sqrt((gaps.clip(0) ** 2).sum(3).min(2))
        return (novelty + features.max(2)) / (2 * np.maximum(self.speeds, walking))


def _usual_speed(speeds: np.ndarray, prior: float, prior_weight: int = 30) -> float:
    measured = float(np.sort(speeds)[round(0.9 * (len(speeds) - 1))]) if len(speeds) else 0.0
    return (len(speeds) * measured + prior_weight * prior) / (len(speeds) + prior_weight)


class FrameScore:
    """One number for a moment, from its cells' distances and those just before."""

    def __init__(self, settings: MotionSettings) -> None:
        self._settings = settings
        self._recent: deque[tuple[float, float]] = deque()

    def __call__(self, distances: np.ndarray, time: float) -> float:
        self._recent.append((time, float(np.sort(distances, axis=None)[-self._settings.top_cells :].mean())))
        while not 0 <= time - self._recent[0][0] <= self._settings.smoothing:
            self._recent.popleft()
        return float(np.median([score for _, score in self._recent]))
