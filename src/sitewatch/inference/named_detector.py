"""Any model as something that finds named objects in a picture, for labelling and scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch import assets
from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.inference import ultralytics
from sitewatch.inference.detector import CardDetector
from sitewatch.inference.model_file import ModelFile
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.inference.stills import examine


@dataclass(frozen=True)
class NamedDetector:
    name: str
    classes: Sequence[str]
    thresholds: Sequence[float]
    detect: Callable[[np.ndarray, float], Detections]
    """From a picture and the least score."""


def load_detector(name: str) -> NamedDetector:
    """Loads an ONNX file, or the shipped model called `people` or `behaviours`."""
    path = assets.named(name)
    file = ModelFile(path)
    if not (card := file.card):
        foreign = ultralytics.UltralyticsDetector(file, people_only=False)
        return NamedDetector(name, foreign.classes, [ultralytics.THRESHOLD] * len(foreign.classes), foreign)
    if card.input.region == "body":
        raise SettingsError(f"{path}: this model tells people apart, and finds nothing")
    if card.input.region == "frame":
        return NamedDetector(
            name, card.classes, [card.thresholds[each] for each in card.classes], CardDetector(file, card)
        )
    models = ModelPool(ModelChoice(behaviours=path), video=False)

    def on_people(image: np.ndarray, min_score: float) -> Detections:
        objects = examine(image, models, min_score).objects
        classes = np.array([card.classes.index(each.label) for each in objects], np.intp)
        return Detections(as_boxes([each.box for each in objects]), np.array([each.score for each in objects]), classes)

    return NamedDetector(
        name, card.classes, [models.behaviours.picture_thresholds[each] for each in card.classes], on_people
    )
