"""One class at one overlap: average precision by COCO's rules or VOC's, F1, and the Caltech miss rate."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sitewatch.core.boxes import inside, iou
from sitewatch.core.detections import Detections

MAX_PER_IMAGE = 100
_FALSE_RATES = np.logspace(-2, 0, 9)
Picture = tuple[Detections, np.ndarray, np.ndarray]
"""One picture's detections, true boxes, and boxes to ignore."""


@dataclass(frozen=True)
class PrecisionCurve:
    """After each detection, by falling score."""

    scores: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    false_per_image: np.ndarray

    @property
    def _envelope(self) -> np.ndarray:
        return np.maximum.accumulate(self.precision[::-1])[::-1]

    @property
    def average_precision(self) -> float:
        """COCO's: read at 101 recalls."""
        return float(np.append(self._envelope, 0)[np.searchsorted(self.recall, np.linspace(0, 1, 101))].mean())

    @property
    def area(self) -> float:
        """VOC's from 2010: the exact area."""
        return float(self._envelope @ np.diff(self.recall, prepend=0))

    @property
    def log_average_miss_rate(self) -> float:
        """Caltech's: the geometric mean at nine rates from 0.01 to 1 false detection a picture."""
        missed = np.append(1, 1 - self.recall)[np.searchsorted(self.false_per_image, _FALSE_RATES, "right")]
        return float(np.exp(np.log(missed.clip(1e-10)).mean()))

    @property
    def best_threshold(self) -> float | None:
        """That of the highest F1, if anything was found. It lies midway to the next score, to leave a margin."""
        f1 = self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)
        return float(np.append(self.scores, 0)[f1.argmax() :][:2].mean()) if f1.any() else None

    def at(self, threshold: float) -> tuple[float, float, float]:
        """Gives precision, recall and F1."""
        if not (count := int((self.scores >= threshold).sum())):
            return 0.0, 0.0, 0.0
        precision = float(self.precision[count - 1])
        recall = float(self.recall[count - 1])
        return precision, recall, 2 * precision * recall / max(precision + recall, 1e-9)


@dataclass(frozen=True)
class Matches:
    """Every detection that counts, by falling score."""

    scores: np.ndarray
    hits: np.ndarray
    pictures: np.ndarray
    true_counts: np.ndarray
    """For each picture."""

    @classmethod
    def of(
        cls, pictures: Iterable[Picture], protocol: Literal["coco", "voc"] = "coco", overlap: float = 0.5
    ) -> "Matches":
        rows = list[tuple[float, bool, int]]()
        true_counts = []
        for index, (found, truth, ignored) in enumerate(pictures):
            found = found[np.argsort(-found.scores, kind="stable")[: MAX_PER_IMAGE if protocol == "coco" else None]]
            outcomes = (_coco if protocol == "coco" else _voc)(found.boxes, truth, ignored, overlap)
            rows += [(score, hit, index) for score, hit in zip(found.scores, outcomes, strict=True) if hit is not None]
            true_counts.append(len(truth))
        scores, hits, indices = np.array(sorted(rows, key=lambda row: -row[0])).reshape(-1, 3).T
        return cls(scores, hits.astype(bool), indices.astype(int), np.array(true_counts))

    def curve(self, repeats: np.ndarray | None = None) -> PrecisionCurve | None:
        """Gives the curve, if there is a true box. `repeats` says how often each picture counts, as in a bootstrap."""
        repeats = np.ones(len(self.true_counts)) if repeats is None else repeats
        if not (true_count := repeats @ self.true_counts):
            return None
        weights = repeats[self.pictures]
        right, wrong = (weights * self.hits).cumsum(), (weights * ~self.hits).cumsum()
        return PrecisionCurve(
            self.scores, right / np.maximum(right + wrong, 1), right / true_count, wrong / repeats.sum()
        )


def _coco(boxes: np.ndarray, truth: np.ndarray, crowds: np.ndarray, overlap: float) -> list[bool | None]:
    """Matches as COCO does: each box takes the best true box that is still free, or is ignored in a crowd."""
    overlaps = iou(boxes, truth)
    in_crowd = inside(boxes, crowds).max(1, initial=0) >= overlap
    outcomes = []
    for row in range(len(boxes)):
        if hit := bool(overlaps[row].max(initial=0) >= overlap):
            overlaps[:, overlaps[row].argmax()] = 0
        outcomes.append(None if in_crowd[row] and not hit else hit)
    return outcomes


def _voc(boxes: np.ndarray, truth: np.ndarray, difficult: np.ndarray, overlap: float) -> list[bool | None]:
    """Matches as VOC does: each box claims its best true box, taken or not. A side includes both of its end pixels."""
    grown = np.array([0, 0, 1, 1], np.float32)
    taken = set()
    outcomes = list[bool | None]()
    for overlaps in iou(boxes + grown, np.concatenate([truth, difficult]) + grown):
        best = int(overlaps.argmax()) if overlaps.max(initial=0) >= overlap else None
        outcomes.append(False if best is None else None if best >= len(truth) else best not in taken)
        taken.add(best)
    return outcomes


def precision_curve(pictures: Iterable[Picture], overlap: float = 0.5) -> PrecisionCurve | None:
    return Matches.of(pictures, "coco", overlap).curve()
