"""Detectors that Sitewatch trained, and the protocol that every detector follows."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from sitewatch.core.boxes import Size, area, size_of
from sitewatch.core.detections import Detections
from sitewatch.core.letterbox import Letterbox
from sitewatch.inference.card import ModelCard
from sitewatch.inference.model_file import ModelFile, Network

FIXED_SHAPES = 2
"""Compiling for one shape is faster to run, but costs a second. A folder of photographs has too many shapes."""


class Detector(Protocol):
    @property
    def size(self) -> int:
        """The longest side that it takes without shrinking the picture."""

    def __call__(self, image: np.ndarray, min_score: float) -> Detections: ...


def in_source(rows: np.ndarray, letterbox: Letterbox, min_score: float) -> Detections:
    """Turns a network's rows of box and class scores into the distinct objects of the source picture."""
    found = Detections.from_candidates(rows[:, :4], rows[:, 4:], min_score)
    found = found.with_boxes(letterbox.to_source(found.boxes))
    return found[area(found.boxes) > 0]


class CardDetector:
    """Runs a model file as its card says, for all of its classes or `only` one."""

    def __init__(self, file: ModelFile, card: ModelCard, only: int | None = None) -> None:
        self._file = file
        self._input = card.input
        self.size = card.input.size
        self._fields: slice | list[int] = slice(None) if only is None else [0, 1, 2, 3, 4 + only]
        self._fixed: set[Size] = set()
        self._compiled = lru_cache(maxsize=None)(self._compile)
        self._compiling = threading.Lock()

    def _compile(self, canvas: Size) -> Network:
        return self._file.compile((1, canvas[1], canvas[0]))

    def rows(self, image: np.ndarray) -> tuple[np.ndarray, Letterbox]:
        letterbox = self._input.letterbox(size_of(image))
        return self._network(letterbox.canvas)(letterbox.apply(image)[None])[0][self._fields].T, letterbox

    def rows_of_crops(self, crops: Sequence[np.ndarray]) -> list[tuple[np.ndarray, Letterbox]]:
        """Runs a model of crops on several at once, which it can since they all have one canvas."""
        letterboxes = [self._input.letterbox(size_of(crop)) for crop in crops]
        stack = np.stack([letterbox.apply(crop) for letterbox, crop in zip(letterboxes, crops, strict=True)])
        return list(zip(self._network(letterboxes[0].canvas)(stack).transpose(0, 2, 1), letterboxes, strict=True))

    def _network(self, canvas: Size) -> Network:
        with self._compiling:
            if len(self._fixed) < FIXED_SHAPES:
                self._fixed.add(canvas)
            return self._compiled(canvas if canvas in self._fixed else (-1, -1))

    def __call__(self, image: np.ndarray, min_score: float) -> Detections:
        return in_source(*self.rows(image), min_score)
