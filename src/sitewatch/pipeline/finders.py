"""Any model as something that finds named objects in a picture, for labelling and scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch import assets
from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.detect import ultralytics
from sitewatch.detect.detector import CardDetector
from sitewatch.detect.runtime import ModelFile
from sitewatch.pipeline.models import Models
from sitewatch.pipeline.stills import examine


@dataclass(frozen=True)
class Finder:
    name: str
    classes: Sequence[str]
    thresholds: Sequence[float]
    detect: Callable[[np.ndarray, float], Detections]
    """From a picture and the least score."""


def load_finder(name: str) -> Finder:
    """`people` or `behaviours` for a shipped model, or an ONNX file."""
    path = assets.named(name)
    file = ModelFile(path)
    if not (card := file.card):
        foreign = ultralytics.UltralyticsDetector(file, people_only=False)
        return Finder(name, foreign.classes, [ultralytics.THRESHOLD] * len(foreign.classes), foreign)
    if card.input.region == "body":
        raise SettingsError(f"{path}: this model tells people apart, and finds nothing")
    if card.input.region == "frame":
        return Finder(name, card.classes, [card.thresholds[each] for each in card.classes], CardDetector(file, card))
    models = Models.load(None, path)

    def on_people(image: np.ndarray, min_score: float) -> Detections:
        objects = examine(image, models, min_score).objects
        classes = np.array([card.classes.index(each.label) for each in objects], np.intp)
        return Detections(as_boxes([each.box for each in objects]), np.array([each.score for each in objects]), classes)

    return Finder(name, card.classes, [models.behaviours.thresholds[each] for each in card.classes], on_people)
