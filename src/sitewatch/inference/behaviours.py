"""The model that classifies what people are doing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import sides
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import Letterbox
from sitewatch.inference.card import ModelCard
from sitewatch.inference.detector import CardDetector, in_source
from sitewatch.inference.model_file import Backend, ModelFile
from sitewatch.inference.second_look import Check, Checker, Screening, TeacherChecker, VerifierChecker
from sitewatch.inference.verifier import shipped_verifier

CONTEXT_CLASSES = frozenset({"face", "person"})
"""Found and drawn, but never an alert."""
LEAST_HEIGHT = 160
LEAST_CLOSE_UP = 90
"""A person is judged from `LEAST_HEIGHT` pixels tall, or from this many each way, as when seated."""


def large_enough(people: np.ndarray) -> np.ndarray:
    return (sides(people)[:, 1] >= LEAST_HEIGHT) | (sides(people).min(1) >= LEAST_CLOSE_UP)


@dataclass(frozen=True)
class CropScores:
    scores: Mapping[str, float] | None
    """One for each behaviour, however low. None if the crop shows no head or hands."""
    objects: Detections


def behaviour_card(file: ModelFile) -> tuple[ModelCard, tuple[str, ...]]:
    """Gives a behaviour model's card, and the kinds of event that it raises."""
    if not (card := file.card):
        raise SettingsError(f"{file.path}: it has no model card; a behaviour model comes from 'sitewatch export'")
    if not (behaviours := tuple(name for name in card.classes if name not in CONTEXT_CLASSES)):
        raise SettingsError(f"{file.path}: this model knows no behaviour, only {', '.join(card.classes)}; see --people")
    return card, behaviours


class BehaviourModel:
    """A detector that screens crops cheaply and locates things in them, and perhaps a slower second look."""

    def __init__(self, path: Path, second_look: bool = True, backend: Backend | None = None) -> None:
        file = ModelFile(path, backend)
        card, self.behaviours = behaviour_card(file)
        self.sha256 = file.sha256
        self.classes = card.classes
        self.whole_frame = card.input.region == "frame"
        self._detector = CardDetector(file, card)
        self._checker = _checker_for(file, card) if second_look else None
        self.screening_thresholds = card.thresholds
        self.thresholds = {**card.thresholds, **(self._checker.thresholds if self._checker else {})}
        self.picture_thresholds = {**card.thresholds, **(self._checker.picture_thresholds if self._checker else {})}

    @property
    def has_second_look(self) -> bool:
        return self._checker is not None

    def warm_up(self, second_look: bool = True) -> None:
        """Compiles now what is otherwise compiled on first use."""
        if second_look and self._checker:
            self._checker.warm_up()
        if not self.whole_frame:
            self.screen([np.zeros((1, 1, 3), np.uint8)])

    def screen(self, crops: Sequence[np.ndarray]) -> list[Screening]:
        found = self._detector.rows_of_crops(crops) if crops else []
        return [self._screening(crop, *each) for crop, each in zip(crops, found, strict=True)]

    def check(self, screening: Screening) -> Check:
        """Gives each behaviour's final score, which is the detector's own where no second look knows it."""
        check = self._checker.check(screening) if self._checker else Check({})
        if check.scores is None:
            return check
        return replace(check, scores={name: check.scores.get(name, screening.scores[name]) for name in self.behaviours})

    def classify(self, image: np.ndarray, window: np.ndarray | None, min_score: float) -> CropScores:
        """Screens and checks one window of a picture at its own resolution, or all of it."""
        crop = image if window is None else cut(image, window)
        rows, letterbox = self._detector.rows(crop)
        screening = self._screening(crop, rows, letterbox)
        scores: Mapping[str, float] | None = {name: screening.scores[name] for name in self.behaviours}
        if self._checker and self._checker.worth_checking(screening):
            scores = self.check(screening).scores
        for name in self.behaviours:
            rows[:, 4 + self.classes.index(name)] *= (scores[name] if scores else 0) / max(screening.scores[name], 1e-9)
        objects = in_source(rows, letterbox, min_score)
        if window is not None:
            objects = replace(objects, boxes=objects.boxes + np.tile(window[:2], 2))
        return CropScores(scores, objects)

    def believed(self, objects: Detections, min_score: float | None = None) -> Detections:
        """Keeps the objects over `min_score`, or else over their class's threshold."""
        thresholds = self.picture_thresholds
        least = np.array([thresholds[name] if min_score is None else min_score for name in self.classes])
        return objects[objects.scores >= least[objects.classes]]

    def _screening(self, crop: np.ndarray, rows: np.ndarray, letterbox: Letterbox) -> Screening:
        boxes = letterbox.to_source(rows[rows[:, 4:].argmax(0), :4])
        scores = rows[:, 4:].max(0).tolist()
        return Screening(
            crop, dict(zip(self.classes, scores, strict=True)), dict(zip(self.classes, boxes, strict=True))
        )


def _checker_for(file: ModelFile, card: ModelCard) -> Checker | None:
    if card.second_look:
        return TeacherChecker(file, card.second_look)
    if card.verified and (checker := VerifierChecker(shipped_verifier(), card.classes)).thresholds:
        return checker
    return None
