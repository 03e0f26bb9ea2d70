"""What normal movement looks like in each cell of one camera's view."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from statistics import median

import cv2
import numpy as np

from sitewatch.motion.features import DIRECTIONS, MotionSample
from sitewatch.motion.settings import MotionSettings

SAMPLES_PER_CELL = 128
SAMPLES_PER_FIT = 400
ASSUMED_SPEED = 40.0
"""Pixels a second: a walk across the picture in eight seconds. It stands in where nothing has yet moved."""
ENOUGH_MOVEMENTS = {True: 50, False: 2000}
"""After this many movements round a cell its own speeds are trusted, in a calibrated model and in any other."""
RARE = 0.1
"""Things other than people are normal in a place once they make this share of its movements."""


@dataclass(frozen=True)
class Reservoir:
    """A bounded random sample of each cell's movements."""

    samples: np.ndarray
    counts: np.ndarray
    """How many movements each cell has ever been given."""
    non_person_counts: np.ndarray
    """How many of those were no person's."""

    @classmethod
    def of(cls, samples: Iterable[MotionSample], grid: tuple[int, ...], settings: MotionSettings) -> "Reservoir":
        held = np.zeros((*grid, SAMPLES_PER_CELL, DIRECTIONS), np.float16)
        reservoir = cls(held, np.zeros(grid, np.int64), np.zeros(grid, np.int64))
        rng = np.random.default_rng(0)
        for sample in samples:
            reservoir.add(sample, settings, rng, horizon=np.inf)
        return reservoir

    def add(self, sample: MotionSample, settings: MotionSettings, rng: np.random.Generator, horizon: float) -> None:
        """Each cell holds an even sample of about its latest `horizon` movements."""
        if sample.features is None or not sample.features.any():
            return
        moving = sample.features.max(2) > settings.still
        rows, columns = np.nonzero(moving)
        seen = self.counts[rows, columns]
        slots = np.where(seen < SAMPLES_PER_CELL, seen, rng.integers(np.minimum(seen + 1, horizon).astype(np.int64)))
        kept = slots < SAMPLES_PER_CELL
        self.samples[rows[kept], columns[kept], slots[kept]] = sample.features[rows[kept], columns[kept]]
        self.counts[moving] += 1
        self.non_person_counts[moving & (sample.non_person == 1)] += 1


@dataclass(frozen=True)
class Normal:
    centres: np.ndarray
    """The k-means centres, shaped (rows, columns, clusters + 1, directions). The spare one is stillness."""
    speeds: np.ndarray
    """For each cell, the speed that nine movements in ten stay under."""
    experience: np.ndarray
    """For each cell, how many movements were seen round it."""
    people_only: np.ndarray
    """For each cell, from 0 to 1, how sure it is that only people move round it."""

    @classmethod
    def fit(cls, reservoir: Reservoir, settings: MotionSettings) -> "Normal":
        grid = reservoir.counts.shape
        rng = np.random.default_rng(0)
        cv2.setRNGSeed(1)
        centres = np.zeros((*grid, settings.clusters + 1, DIRECTIONS), np.float32)
        speeds, experience, non_person = np.zeros((3, *grid), np.float32)
        movements = reservoir.samples.astype(np.float32)
        held = np.arange(SAMPLES_PER_CELL) < reservoir.counts[..., None]
        fastest = reduce(np.maximum, movements.T).T
        overall = _usual_speed(fastest[held], ASSUMED_SPEED)
        for cell in np.ndindex(grid):
            near = tuple(slice(max(0, at - by), at + by + 1) for at, by in zip(cell, settings.neighbours, strict=True))
            samples = movements[near][held[near]]
            speeds[cell] = max(_usual_speed(fastest[near][held[near]], overall), 0.6 * overall)
            experience[cell] = reservoir.counts[near].sum()
            non_person[cell] = reservoir.non_person_counts[near].sum()
            if count := min(settings.clusters, len(samples) // 8):
                until = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0.0)
                chosen = samples[rng.permutation(len(samples))[:SAMPLES_PER_FIT]]
                centres[cell][:count] = cv2.kmeans(chosen, count, None, until, 1, cv2.KMEANS_PP_CENTERS)[2]
        return cls(centres, speeds, experience, (1 - (non_person + 1) / (experience + 1) / RARE).clip(0))

    def distances(self, sample: MotionSample, settings: MotionSettings, calibrated: bool) -> np.ndarray:
        """Gives how far each cell's features are from normal."""
        features = sample.features
        if features is None or not features.any():
            return np.zeros(self.speeds.shape, np.float32)
        fastest = features.max(2)
        moving = fastest > 0  # Stillness is one of the centres.
        gaps = features[moving][:, None].astype(np.float32) - self.centres[moving]
        if settings.relative:  # Less movement than a cluster has is no novelty.
            gaps = np.maximum(gaps, 0)
        novelty = np.zeros(self.speeds.shape, np.float32)
        novelty[moving] = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps).min(1))
        if not settings.relative:
            return novelty
        inexperience = np.exp(-((self.experience / ENOUGH_MOVEMENTS[calibrated]) ** 2))
        usual_speeds = np.maximum(self.speeds, settings.walking_speed * sample.heights * inexperience)
        # A few seconds that nobody chose cannot show that only people come here.
        strangeness = 1 + calibrated * settings.non_person_weight * self.people_only * sample.non_person
        # Speed counts too, as clusters also form round rare haste.
        return (strangeness * (novelty + fastest) / (2 * usual_speeds)).astype(np.float32)


def _usual_speed(speeds: np.ndarray, prior: float, prior_weight: int = 30) -> float:
    measured = float(np.sort(speeds)[round(0.9 * (len(speeds) - 1))]) if len(speeds) else 0.0
    return (len(speeds) * measured + prior_weight * prior) / (len(speeds) + prior_weight)


def top_mean(distances: np.ndarray, settings: MotionSettings) -> float:
    return float(np.sort(distances, axis=None)[-settings.top_cells :].mean())


class FrameScore:
    """Gives one number for a frame, from its cells' distances and those of the frames just before."""

    def __init__(self, settings: MotionSettings) -> None:
        self._settings = settings
        self._recent: deque[tuple[float, float]] = deque()

    def __call__(self, distances: np.ndarray, time: float) -> float:
        self._recent.append((time, top_mean(distances, self._settings)))
        while not 0 <= time - self._recent[0][0] <= self._settings.smoothing:
            self._recent.popleft()
        return median(score for _, score in self._recent)
