"""How well a score separates positives from negatives."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Roc:
    """False and true positive rates as the threshold falls through each distinct score."""

    false_rate: np.ndarray
    true_rate: np.ndarray

    @classmethod
    def of(cls, positives: np.ndarray, negatives: np.ndarray) -> "Roc":
        thresholds = np.unique(np.concatenate([positives, negatives, [np.inf]]))[::-1]
        false_rate, true_rate = (
            1 - np.searchsorted(np.sort(scores), thresholds) / len(scores) for scores in (negatives, positives)
        )
        return cls(false_rate, true_rate)

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_rate, self.false_rate))

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(1, self.false_rate + self.true_rate, self.false_rate))


def threshold_passing(negatives: np.ndarray, share: float) -> float:
    """Gives the score that this share of the negatives exceed."""
    return float(np.quantile(negatives, 1 - share))
