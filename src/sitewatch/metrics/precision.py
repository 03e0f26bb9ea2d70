"""Average precision of one class at one overlap, by the COCO protocol."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import inside, iou
from sitewatch.core.detections import Detections

MAX_PER_IMAGE = 100


@dataclass(frozen=True)
class PrecisionCurve:
    """Precision and recall after each detection, by falling score."""

    scores: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @property
    def average_precision(self) -> float:
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        reached = np.searchsorted(self.recall, np.linspace(0, 1, 101))
        return float(np.append(envelope, 0)[reached].mean())

    @property
    def best_threshold(self) -> float | None:
        """The score at which F1 is highest, if anything was found."""
        f1 = self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)
        return float(self.scores[f1.argmax()]) if f1.any() else None


def precision_curve(
    images: Iterable[tuple[Detections, np.ndarray, np.ndarray]], overlap: float = 0.5
) -> PrecisionCurve | None:
    """From each image's detections, true boxes and crowd boxes. There is no curve without a true box."""
    outcomes: list[tuple[float, bool]] = []
    true_count = 0
    for found, truth, crowds in images:
        found = found[np.argsort(-found.scores, kind="stable")[:MAX_PER_IMAGE]]
        true_count += len(truth)
        overlaps = iou(found.boxes, truth)
        in_crowd = inside(found.boxes, crowds).max(1, initial=0) >= overlap
        for row, score in enumerate(found.scores):
            if overlaps[row].max(initial=0) >= overlap:
                overlaps[:, overlaps[row].argmax()] = 0
                outcomes.append((score, True))
            elif not in_crowd[row]:
                outcomes.append((score, False))
    if not true_count:
        return None
    scores, hits = np.array(sorted(outcomes, key=lambda outcome: -outcome[0])).reshape(-1, 2).T
    return PrecisionCurve(scores, hits.cumsum() / np.arange(1, len(hits) + 1), hits.cumsum() / true_count)
