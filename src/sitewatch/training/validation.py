"""Scores a network on the pictures set aside, and chooses its thresholds there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from sitewatch.core.detections import Detections
from sitewatch.evaluation.metrics.precision import precision_curve
from sitewatch.evaluation.metrics.roc import Roc, threshold_passing
from sitewatch.inference.card import ModelInput, SecondLook
from sitewatch.inference.detector import in_source
from sitewatch.networks import teacher
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.devices import as_input
from sitewatch.training.corpus import Example, Truth

MIN_SCORE = 0.005
UNMEASURED_THRESHOLD = 0.5
FALSE_ALARM_SHARE = 0.02
"""A model of people's crops raises alerts, so its thresholds are those that this share of innocent crops pass."""
SUSPECTED_SHARE = 0.25
"""The share of innocent crops that get a second look for one class."""
MAX_CHECKED_THRESHOLD = 0.5
"""The highest threshold after a second look. A rule asks for several sightings, which makes up for the leniency."""
_LOOK = SecondLook(size=teacher.SIZE, suspicion={}, thresholds={}, floor=0.3)


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]
    """In percent: `AP50 class` for each class that has true boxes, and `AUC class` for a model of crops."""
    thresholds: dict[str, float]
    second_look: SecondLook | None

    @property
    def fitness(self) -> float:
        return float(np.mean(list(self.scores.values()))) if self.scores else 0.0

    @property
    def mean_ap50(self) -> float | None:
        precisions = [value for name, value in self.scores.items() if name.startswith("AP50 ")]
        return float(np.mean(precisions)) if precisions else None


def validate(
    found: Sequence[Detections],
    examples: Sequence[Example],
    classes: Sequence[str],
    shape: ModelInput,
    teacher_chances: Mapping[str, np.ndarray],
) -> Validation:
    """`teacher_chances` holds a value per example for each class that is to get a second look."""
    truths = [example.truth for example in examples]
    scores = {}
    thresholds = dict.fromkeys(classes, UNMEASURED_THRESHOLD)
    suspicion = {}
    combined_thresholds = {}
    for index, name in enumerate(classes):
        of_class = [detections[detections.classes == index] for detections in found]
        curve = precision_curve(
            (detections, *_true_and_ignored(example.truth, index))
            for detections, example in zip(of_class, examples, strict=True)
            if example.truth.boxed[index] and not example.rebox
        )
        if curve:
            scores[f"AP50 {name}"] = round(100 * curve.average_precision, 2)
            thresholds[name] = round(curve.best_threshold or UNMEASURED_THRESHOLD, 3)

        positive, negative = (np.array([truth.presence[index] == value for truth in truths]) for value in (1, 0))
        if shape.region == "frame" or not positive.any() or negative.sum() < 1 / FALSE_ALARM_SHARE:
            continue
        best = np.array([detections.scores.max(initial=0) for detections in of_class])
        scores[f"AUC {name}"], thresholds[name] = _separation(best, positive, negative)
        if name in teacher_chances:
            suspicion[name] = round(max(threshold_passing(best[negative], SUSPECTED_SHARE), MIN_SCORE), 4)
            both = _LOOK.combined(best, teacher_chances[name])
            scores[f"AUC {name}, second look"], threshold = _separation(both, positive, negative)
            combined_thresholds[name] = min(threshold, MAX_CHECKED_THRESHOLD)
    second_look = _LOOK.model_copy(update={"suspicion": suspicion, "thresholds": combined_thresholds})
    return Validation(scores, thresholds, second_look if suspicion else None)


def _true_and_ignored(truth: Truth, index: int) -> tuple[np.ndarray, np.ndarray]:
    own = truth.classes == index
    return truth.boxes[own & ~truth.ignored], truth.boxes[own & truth.ignored]


def _separation(scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> tuple[float, float]:
    """Gives the area under the ROC curve, and the threshold for alerts."""
    threshold = max(threshold_passing(scores[negative], FALSE_ALARM_SHARE), 0.1)
    return round(100 * Roc.of(scores[positive], scores[negative]).area, 2), round(threshold, 3)


@torch.no_grad()
def found_by(network: YoloNetwork, example: Example, shape: ModelInput) -> Detections:
    letterbox = shape.letterbox(example.size)
    pixels = as_input(letterbox.apply(example.read())[None], network.anchors.device)
    return in_source(network.detect(pixels)[0].cpu().numpy().T, letterbox, MIN_SCORE)
