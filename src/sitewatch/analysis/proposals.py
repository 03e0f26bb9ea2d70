"""Region proposal: where in a camera's picture the detector needs to run."""

from collections import deque

import cv2
import numpy as np

from sitewatch.analysis.settings import DetectionSettings
from sitewatch.core.boxes import Size, as_boxes, centres, holding, iou
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.frame import NOISE_LEVEL

_UPRIGHT = np.ones((3, 1), np.uint8)
"""Changes are grown upwards and downwards, so that a head and its feet fall into one region."""


class RegionProposer:
    """Proposes the regions where something has arrived, and those where people still are.

    It sees the picture as a thumbnail, in which each pixel is the mean grey of a small square.
    """

    def __init__(self, thumbnail: np.ndarray, size: Size, threshold: float, settings: DetectionSettings) -> None:
        self.size = size
        self.bodies = as_boxes([])
        """The box of everyone who may be there, at any confidence, as of the last detection in each region."""
        self._threshold = threshold
        self._settings = settings
        self._scale = np.divide(size * 2, thumbnail.shape[::-1] * 2)
        # Each pixel as the detector last saw it, and as it last was with nobody on it. Both start unlike the picture.
        self._examined = thumbnail ^ 128
        self._background = thumbnail ^ 128
        self._occupied = as_boxes([])
        self._occupied_at = np.zeros(0)
        self._people_counts = deque([0], maxlen=settings.stable_runs)

    @property
    def people(self) -> np.ndarray:
        """The box of everyone who is taken for a person, or was a moment ago."""
        return self._occupied

    def is_stable(self, thumbnail: np.ndarray) -> bool:
        """Says whether the detector would only find what it found last time."""
        return len(set(self._people_counts)) == 1 and not _differs(thumbnail, self._examined).any()

    def propose(self, thumbnail: np.ndarray) -> np.ndarray:
        """Gives the regions to examine now, as boxes that do not overlap."""
        foreground = _differs(thumbnail, self._background)
        wanted = cv2.dilate(_differs(thumbnail, self._examined) & foreground, _UPRIGHT)
        still_there = self._shares(foreground, self._occupied) >= self._settings.min_foreground
        bounds = self._on_thumbnail(self._occupied[still_there])
        while True:
            wanted[self._mask(bounds)] = 1
            x, y, width, height, filled = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:].T
            bounds = np.column_stack([x, y, x + width, y + height])
            if (filled == width * height).all():
                return (bounds * self._scale).round()

    def update(self, time: float, thumbnail: np.ndarray, regions: np.ndarray, found: Detections) -> np.ndarray:
        """Takes in what was found in these regions. Returns, for each box, whether it may start a track."""
        changed = _differs(thumbnail, self._examined)
        min_change = self._settings.min_change
        may_start = (self._shares(changed, found.boxes) >= min_change) | (found.scores >= (1 + self._threshold) / 2)
        unexamined = ~holding(regions, centres(self.bodies)).any(1) & (self._shares(changed, self.bodies) < min_change)
        self.bodies = np.concatenate([found.boxes, self.bodies[unexamined]])
        people = self._update_occupied(time, found, may_start)
        self._update_background(thumbnail, regions, found.boxes[people])
        return may_start

    def _update_occupied(self, time: float, found: Detections, may_start: np.ndarray) -> np.ndarray:
        """Returns which of the boxes are taken for people."""
        confident = found.scores >= self._threshold
        same_place = iou(found.boxes, self._occupied) >= self._settings.same_place_iou
        found_again = same_place.any(0)
        people = confident & may_start
        people[[same_place[:, place].argmax() for place in np.flatnonzero(found_again)]] = True  # At any confidence.
        lost = ~found_again & (time - self._occupied_at < self._settings.lost_seconds)
        self._occupied = np.concatenate([found.boxes[people], self._occupied[lost]])
        self._occupied_at = np.concatenate([np.full(people.sum(), time), self._occupied_at[lost]])
        self._people_counts.append(int((confident & people).sum()))
        return people

    def _update_background(self, thumbnail: np.ndarray, regions: np.ndarray, people: np.ndarray) -> None:
        foreground = _differs(thumbnail, self._background)
        examined = self._mask(self._on_thumbnail(regions))
        np.copyto(self._examined, thumbnail, where=examined | (foreground == 0))
        near_someone = self._mask(self._on_thumbnail(self._occupied) + np.array([-1, -1, 1, 1]))
        np.copyto(self._background, thumbnail, where=examined & ~near_someone)
        taken_for_background = people[self._shares(foreground, people) < self._settings.min_foreground]
        np.copyto(self._background, thumbnail ^ 128, where=self._mask(self._on_thumbnail(taken_for_background)))

    def _mask(self, bounds: np.ndarray) -> np.ndarray:
        mask = np.zeros(self._examined.shape, bool)
        for each in bounds:
            cut(mask, each)[:] = True
        return mask

    def _on_thumbnail(self, boxes: np.ndarray) -> np.ndarray:
        return (boxes / self._scale).round()

    def _shares(self, mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Gives the share of each box that the mask covers."""
        return np.array([cut(mask, bounds).mean() for bounds in self._on_thumbnail(boxes)])


def _differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (cv2.absdiff(first, second) > NOISE_LEVEL).view(np.uint8)
