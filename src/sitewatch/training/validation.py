"""Scores a network on the pictures set aside, and chooses its thresholds there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from sitewatch.core.card import ModelInput
from sitewatch.core.detections import Detections
from sitewatch.core.images import read_image
from sitewatch.metrics.precision import precision_curve
from sitewatch.metrics.roc import Roc, threshold_passing
from sitewatch.networks.detector import Detector
from sitewatch.training.batches import as_input
from sitewatch.training.corpus import Example

MIN_SCORE = 0.005
UNMEASURED_THRESHOLD = 0.5
FALSE_ALARM_SHARE = 0.01
"""A model of people's crops raises alerts, so its thresholds are those that this share of innocent crops pass."""


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]
    """In percent: `AP50 class` for each class that has true boxes, and `AUC class` for a model of crops."""
    thresholds: dict[str, float]

    @property
    def merit(self) -> float:
        return float(np.mean(list(self.scores.values()))) if self.scores else 0.0


def validate(network: Detector, examples: Sequence[Example], classes: Sequence[str], shape: ModelInput) -> Validation:
    found = [_detect(network, example, shape) for example in examples]
    presence = np.array([example.truth.presence for example in examples])
    scores, thresholds = {}, dict.fromkeys(classes, UNMEASURED_THRESHOLD)
    for index, name in enumerate(classes):
        of_class = [detections[detections.classes == index] for detections in found]
        curve = precision_curve(
            (detections, *(truth.boxes[(truth.classes == index) & which] for which in (~truth.ignored, truth.ignored)))
            for detections, truth in zip(of_class, (example.truth for example in examples), strict=True)
            if truth.boxed[index]
        )
        if curve:
            scores[f"AP50 {name}"] = round(100 * curve.average_precision, 2)
            thresholds[name] = round(curve.best_threshold or UNMEASURED_THRESHOLD, 3)
        best = np.array([detections.scores.max(initial=0) for detections in of_class])
        positives, negatives = best[presence[:, index] >= 0.5], best[presence[:, index] < 0.5]
        if shape.region == "person" and len(positives) and len(negatives) >= 1 / FALSE_ALARM_SHARE:
            scores[f"AUC {name}"] = round(100 * Roc.of(positives, negatives).area, 2)
            thresholds[name] = round(max(threshold_passing(negatives, FALSE_ALARM_SHARE), 0.1), 3)
    return Validation(scores, thresholds)


@torch.no_grad()
def _detect(network: Detector, example: Example, shape: ModelInput) -> Detections:
    letterbox = shape.letterbox(example.size)
    pixels = as_input(letterbox.apply(read_image(example.image))[None], network.anchors.device)
    rows = network.decode(network(pixels))[0].cpu().numpy()
    found = Detections.from_candidates(rows[:, :4], rows[:, 4:], MIN_SCORE)
    return found.with_boxes(letterbox.to_source(found.boxes))
