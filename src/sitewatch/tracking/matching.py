"""Pairing tracks with detections."""

from dataclasses import dataclass, field

import numpy as np

from sitewatch.core.assignment import cheapest_pairs


@dataclass
class Pairing:
    """Built up in rounds, each of which sees only the tracks and detections that are still free."""

    compatible: np.ndarray
    """Per track (rows) and detection (columns), whether they may be paired at all."""
    pairs: dict[int, int] = field(default_factory=dict)

    def match(self, costs: np.ndarray, limit: float, tracks: np.ndarray, detections: np.ndarray) -> None:
        """Finds the cheapest pairing of the tracks and detections that the masks choose, with no pair over `limit`."""
        rows = [row for row in np.flatnonzero(tracks) if row not in self.pairs]
        columns = [column for column in np.flatnonzero(detections) if column not in self.pairs.values()]
        if not rows or not columns:
            return
        # Capped, so that an impossible pair's cost cannot decide between the possible ones.
        capped = np.where(self.compatible & (costs <= limit), costs, limit + 1e-5)[np.ix_(rows, columns)]
        for row, column in zip(*cheapest_pairs(capped), strict=True):
            if capped[row, column] <= limit:
                self.pairs[int(rows[row])] = int(columns[column])
