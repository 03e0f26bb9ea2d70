"""The model that judges what people are doing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import sides
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import resize
from sitewatch.inference.card import ModelCard
from sitewatch.inference.detector import CardDetector, in_source
from sitewatch.inference.model_file import Backend, ModelFile, Network

CONTEXT_CLASSES = frozenset({"face", "person"})
"""Found and drawn, but never an alert."""
LEAST_HEIGHT = 160
LEAST_CLOSE_UP = 90
"""A person is judged from `LEAST_HEIGHT` pixels tall, or from this many each way, as when seated."""


def large_enough(people: np.ndarray) -> np.ndarray:
    return (sides(people)[:, 1] >= LEAST_HEIGHT) | (sides(people).min(1) >= LEAST_CLOSE_UP)


@dataclass(frozen=True)
class CropScores:
    scores: dict[str, float]
    """One for each behaviour, however low."""
    objects: Detections


def behaviour_card(file: ModelFile) -> tuple[ModelCard, tuple[str, ...]]:
    """A behaviour model's card, and the kinds of event that it raises."""
    if not (card := file.card):
        raise SettingsError(f"{file.path}: it has no model card; a behaviour model comes from 'sitewatch export'")
    if not (behaviours := tuple(name for name in card.classes if name not in CONTEXT_CLASSES)):
        raise SettingsError(f"{file.path}: this model knows no behaviour, only {', '.join(card.classes)}; see --people")
    return card, behaviours


class BehaviourModel:
    def __init__(self, path: Path, second_look: bool = True, backend: Backend | None = None) -> None:
        self._file = file = ModelFile(path, backend)
        card, self.behaviours = behaviour_card(file)
        self.sha256 = file.sha256
        self.classes = card.classes
        self.whole_frame = card.input.region == "frame"
        self.thresholds = dict(card.thresholds)
        self._detector = CardDetector(file, card)
        self._look = card.second_look if second_look else None
        self.thresholds |= self._look.thresholds if self._look else {}
        suspicion = self._look.suspicion if self._look else {}
        self._checked = [card.classes.index(name) for name in suspicion]
        self._suspect_from = np.array(list(suspicion.values()))

    @cached_property
    def _teacher(self) -> Network:
        assert self._look
        return self._file.compile((1, self._look.size, self._look.size), part=1)

    @property
    def looks_twice(self) -> bool:
        return self._look is not None

    @property
    def cold(self) -> bool:
        """Whether its second look has yet to be compiled on this machine, which takes 200 MB for a moment."""
        return self._look is not None and not self._file.was_compiled((1, self._look.size, self._look.size), part=1)

    def warm_up(self, second_look: bool = True) -> None:
        """Compile now what is otherwise compiled on first use."""
        blank = np.zeros((1, 1, 3), np.uint8)
        if second_look and self.looks_twice:
            self.second_look(blank)
        if not self.whole_frame:
            self.first_looks([blank])

    def believed(self, objects: Detections, min_score: float | None = None) -> Detections:
        """The objects over `min_score`, or else over their class's threshold."""
        least = np.array([self.thresholds[name] if min_score is None else min_score for name in self.classes])
        return objects[objects.scores >= least[objects.classes]]

    def classify(self, image: np.ndarray, window: np.ndarray | None, min_score: float) -> CropScores:
        """Look at one window of a picture at its own resolution, or at all of it."""
        crop = image if window is None else cut(image, window)
        rows, letterbox = self._detector.rows(crop)
        first = rows[:, 4:].max(0)
        final = self.combined(first, self.second_look(crop) if self.suspicion(first) >= 1 else None)
        rows[:, 4:] *= final / np.maximum(first, 1e-9)
        objects = in_source(rows, letterbox, min_score)
        if window is not None:
            objects = replace(objects, boxes=objects.boxes + np.tile(window[:2], 2))
        return CropScores(self.by_name(final), objects)

    def first_looks(self, crops: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The detector's best score for each class."""
        return list(self._detector.best_scores(crops)) if crops else []

    def alarm(self, scores: np.ndarray) -> float:
        """The highest score of a behaviour, against its threshold."""
        return max(score / self.thresholds[name] for name, score in self.by_name(scores).items())

    def suspicion(self, first: np.ndarray) -> float:
        """From 1 up, these first scores call for a second look."""
        return float((first[self._checked] / self._suspect_from).max(initial=0))

    def second_look(self, crop: np.ndarray) -> np.ndarray:
        assert self._look
        return self._teacher(np.array(resize(crop, (self._look.size,) * 2)[None]))[0]

    def combined(self, first: np.ndarray, second: np.ndarray | None) -> np.ndarray:
        """A suspicion that no second look has checked stays a suspicion."""
        scores = first.copy()
        asked = first[self._checked]
        if self._look:
            unchecked = np.minimum(asked, self._suspect_from)
            scores[self._checked] = unchecked if second is None else self._look.combined(asked, second)
        return scores

    def by_name(self, scores: np.ndarray) -> dict[str, float]:
        return {name: float(scores[self.classes.index(name)]) for name in self.behaviours}
