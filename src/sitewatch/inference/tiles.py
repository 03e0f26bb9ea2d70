"""Paper 2's image pyramid: overlapping tiles at several scales, round any detector."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import size_of
from sitewatch.core.detections import Detections
from sitewatch.core.letterbox import resize, scaled
from sitewatch.inference.detector import Detector

OVERLAP = 0.2
EDGE = 4
"""Pixels. A box this near to a tile's inner edge is probably a part of someone."""
MOST = 3000


@dataclass(frozen=True)
class Tiled:
    detector: Detector

    @property
    def size(self) -> int:
        return self.detector.size

    def __call__(self, image: np.ndarray, min_score: float) -> Detections:
        parts = []
        level = image
        while max(size_of(level)) > self.size:
            found = self._tiles(level, min_score)
            parts.append(found.with_boxes(found.boxes * np.divide(size_of(image) * 2, size_of(level) * 2)))
            level = resize(level, scaled(size_of(level), 0.5))
        return Detections.join([*parts, self.detector(image, min_score)]).suppressed(MOST)

    def _tiles(self, image: np.ndarray, min_score: float) -> Detections:
        size = np.array(size_of(image))
        parts = []
        for x, y in itertools.product(*map(self._starts, size)):
            found = self.detector(image[y : y + self.size, x : x + self.size], min_score)
            corner = np.array([x, y])
            cut_before = (found.boxes[:, :2] < EDGE) & (corner > 0)
            cut_after = (found.boxes[:, 2:] > self.size - EDGE) & (corner + self.size < size)
            parts.append(found.with_boxes(found.boxes + np.tile(corner, 2))[~(cut_before | cut_after).any(1)])
        return Detections.join(parts)

    def _starts(self, length: int) -> list[int]:
        last = max(0, length - self.size)
        return np.linspace(0, last, math.ceil(last / (self.size * (1 - OVERLAP))) + 1).round().astype(int).tolist()
