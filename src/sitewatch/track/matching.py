"""Pairing tracks with detections."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


def solver() -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """The first call takes half a second, so it is best made while waiting for something else."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment


@dataclass
class Pairing:
    """Built up in rounds, each of which sees only the tracks and detections that are still free."""

    compatible: np.ndarray
    """Per track (rows) and detection (columns), whether they may be paired at all."""
    pairs: dict[int, int] = field(default_factory=dict)

    def match(self, costs: np.ndarray, limit: float, tracks: np.ndarray, detections: np.ndarray) -> None:
        """The cheapest pairing of the tracks and detections that the two masks choose, with no pair over `limit`."""
        rows = [row for row in np.flatnonzero(tracks) if row not in self.pairs]
        columns = [column for column in np.flatnonzero(detections) if column not in self.pairs.values()]
        if not rows or not columns:
            return
        # Capped, so that an impossible pair's cost cannot decide between the possible ones.
        capped = np.where(self.compatible & (costs <= limit), costs, limit + 1e-5)[np.ix_(rows, columns)]
        for row, column in zip(*solver()(capped), strict=True):
            if capped[row, column] <= limit:
                self.pairs[int(rows[row])] = int(columns[column])
