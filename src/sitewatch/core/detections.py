"""What a detector found in one picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sitewatch.core.boxes import as_boxes, nms

MAX_CANDIDATES = 3000
MAX_DETECTIONS = 300
NMS_OVERLAP = 0.5


@dataclass(frozen=True)
class Detections:
    """Parallel arrays, one row per box, that index like a NumPy array."""

    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        return cls(as_boxes([]), np.zeros(0, np.float32), np.zeros(0, np.intp))

    @classmethod
    def from_candidates(cls, boxes: np.ndarray, class_scores: np.ndarray, min_score: float) -> Self:
        """Reduces a network's boxes, each with a score per class, to the distinct ones over `min_score`."""
        rows, classes = np.nonzero(class_scores >= min_score)
        found = cls(boxes[rows], class_scores[rows, classes], classes)
        return found[np.argsort(-found.scores, kind="stable")[:MAX_CANDIDATES]].suppressed()

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        parts = [cls.empty(), *parts]
        return cls(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.classes for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.boxes[index], self.scores[index], self.classes[index])

    def with_boxes(self, boxes: np.ndarray) -> Self:
        return replace(self, boxes=boxes)

    def suppressed(self, most: int = MAX_DETECTIONS) -> Self:
        """Gives the boxes left by non-maximum suppression, best first."""
        return self[nms(self.boxes, self.scores, self.classes, NMS_OVERLAP, most)]
