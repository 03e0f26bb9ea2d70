"""The model that judges what people are doing."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import sides
from sitewatch.core.card import SecondLook
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import resize
from sitewatch.detect.detector import CardDetector, in_source
from sitewatch.detect.runtime import ModelFile

CONTEXT_CLASSES = frozenset({"face", "person"})
"""Found and drawn, but never an alert."""
LEAST_HEIGHT = 160
LEAST_CLOSE_UP = 90
"""A person is judged from `LEAST_HEIGHT` pixels tall, or from this many each way, as when seated."""


def large_enough(people: np.ndarray) -> np.ndarray:
    return (sides(people)[:, 1] >= LEAST_HEIGHT) | (sides(people).min(1) >= LEAST_CLOSE_UP)


@dataclass(frozen=True)
class Judgement:
    scores: dict[str, float]
    """One for each behaviour, however low."""
    objects: Detections


class BehaviourModel:
    def __init__(self, path: Path, second_look: bool = True) -> None:
        file = ModelFile(path)
        if not (card := file.card):
            raise SettingsError(f"{path}: it has no model card; a behaviour model comes from 'sitewatch export'")
        self.sha256, self.classes = file.sha256, card.classes
        self.behaviours = tuple(name for name in card.classes if name not in CONTEXT_CLASSES)
        if not self.behaviours:
            raise SettingsError(f"{path}: this model knows no behaviour, only {', '.join(card.classes)}; see --people")
        self.whole_frame = card.input.region == "frame"
        self.thresholds = dict(card.thresholds)
        self._detector = CardDetector(file, card)
        if not self.whole_frame:  # Compiled now, so that the first person to come close does not stall the video.
            self._detector.rows(np.zeros((1, 1, 3), np.uint8))
        self._second_look = card.second_look if second_look else None
        if self._second_look:
            self.thresholds |= self._second_look.thresholds
            self._teacher = file.compile((1, self._second_look.size, self._second_look.size), part=1)

    def believed(self, objects: Detections, min_score: float | None = None) -> Detections:
        """The objects over `min_score`, or else over their class's threshold."""
        least = np.array([self.thresholds[name] if min_score is None else min_score for name in self.classes])
        return objects[objects.scores >= least[objects.classes]]

    def scores(self, image: np.ndarray, window: np.ndarray) -> dict[str, float]:
        return self.judge(image, window, min_score=np.inf).scores

    def judge(self, image: np.ndarray, window: np.ndarray | None, min_score: float) -> Judgement:
        """Look at one window of a picture at its own resolution, or at all of it."""
        crop = image if window is None else cut(image, window)
        rows, letterbox = self._detector.rows(crop)
        first = rows[:, 4:].max(0)
        final = self._looked_at_again(crop, first)
        rows[:, 4:] *= final / np.maximum(first, 1e-9)
        objects = in_source(rows, letterbox, min_score)
        if window is not None:
            objects = replace(objects, boxes=objects.boxes + np.tile(window[:2], 2))
        return Judgement({name: float(final[self.classes.index(name)]) for name in self.behaviours}, objects)

    def _looked_at_again(self, crop: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if not (look := self._second_look):
            return scores
        known = [self.classes.index(name) for name in look.suspicion]
        suspected = scores[known] >= list(look.suspicion.values())
        scores = scores.copy()
        if suspected.any():
            chances = self._teacher(np.array(resize(crop, (look.size, look.size))[None]))[0]
            scores[known] = np.where(suspected, SecondLook.combined(scores[known], chances), scores[known])
        return scores
