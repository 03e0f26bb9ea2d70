"""Where in a camera's picture the detector needs to look: where something has come, and where people still are."""

from collections import deque

import cv2
import numpy as np

from sitewatch.core.boxes import Size, as_boxes, centres, holding, iou
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.frame import STILL

SOUGHT_SECONDS = 2.0
"""The place of someone who is no longer found is searched for this long."""
LEFT = 0.2
"""A place has been left when less than this share of it differs from the empty scene."""
SAME_PLACE = 0.3
LIVELY = 0.1
"""The share of a box that must have changed, if a score that is not high is to start a track.

A tripod that is judged afresh a thousand times will score like a person once.
"""
AGREEING_SEARCHES = 3
"""In a still scene, boxes stand once this many searches in a row have found as many people."""
_UPRIGHT = np.ones((3, 1), np.uint8)
"""Changes grow up and down, so that a head and its feet fall into one window."""


class Focus:
    """It sees the picture as `patches`, each the mean grey of a small square."""

    def __init__(self, patches: np.ndarray, size: Size, threshold: float) -> None:
        self.size, self._threshold = size, threshold
        self.bodies = as_boxes([])
        """The box of everyone who may be there, however faint, as of the last search of each place."""
        # Each patch when it was last searched, and when last with nobody on it. They start unlike the picture.
        self._searched, self._empty = patches ^ 128, patches ^ 128
        self._patch = np.divide(size * 2, patches.shape[::-1] * 2)
        self._places, self._seen = as_boxes([]), np.zeros(0)
        self._counts = deque([0], maxlen=AGREEING_SEARCHES)

    def settled(self, patches: np.ndarray) -> bool:
        """Whether another search would only find what the last one did."""
        return len(set(self._counts)) == 1 and not _unlike(patches, self._searched).any()

    def windows(self, patches: np.ndarray) -> np.ndarray:
        """Those to search now. They do not overlap."""
        occupied = _unlike(patches, self._empty)
        wanted = cv2.dilate(_unlike(patches, self._searched) & occupied, _UPRIGHT)
        bounds = self._in_patches(self._places[self._shares(occupied, self._places) >= LEFT])
        while True:
            wanted[self._mask(bounds)] = 1
            x, y, width, height, filled = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:].T
            bounds = np.column_stack([x, y, x + width, y + height])
            if (filled == width * height).all():
                return (bounds * self._patch).round()

    def note(self, time: float, patches: np.ndarray, windows: np.ndarray, found: Detections) -> np.ndarray:
        """Take in what a search of these windows found. Returns, for each box, whether it may be someone new."""
        changed = _unlike(patches, self._searched)
        credible = (self._shares(changed, found.boxes) >= LIVELY) | (found.scores >= (1 + self._threshold) / 2)
        standing = ~holding(windows, centres(self.bodies)).any(1) & (self._shares(changed, self.bodies) < LIVELY)
        self.bodies = np.concatenate([found.boxes, self.bodies[standing]])
        present = self._follow(time, found, credible)
        self._remember(patches, windows, found.boxes[present])
        return credible

    def _follow(self, time: float, found: Detections, credible: np.ndarray) -> np.ndarray:
        """Returns which boxes are now places."""
        sure, same = found.scores >= self._threshold, iou(found.boxes, self._places) >= SAME_PLACE
        present, refound = sure & credible, same.any(0)
        present[[same[:, place].argmax() for place in np.flatnonzero(refound)]] = True  # The best box, however faint.
        sought = ~refound & (time - self._seen < SOUGHT_SECONDS)
        self._places = np.concatenate([found.boxes[present], self._places[sought]])
        self._seen = np.concatenate([np.full(present.sum(), time), self._seen[sought]])
        self._counts.append(int((sure & present).sum()))
        return present

    def _remember(self, patches: np.ndarray, windows: np.ndarray, people: np.ndarray) -> None:
        occupied, searched = _unlike(patches, self._empty), self._mask(self._in_patches(windows))
        np.copyto(self._searched, patches, where=searched | (occupied == 0))
        near_someone = self._mask(self._in_patches(self._places) + np.array([-1, -1, 1, 1]))
        np.copyto(self._empty, patches, where=searched & ~near_someone)
        taken_for_scenery = people[self._shares(occupied, people) < LEFT]
        np.copyto(self._empty, patches ^ 128, where=self._mask(self._in_patches(taken_for_scenery)))

    def _mask(self, bounds: np.ndarray) -> np.ndarray:
        mask = np.zeros(self._searched.shape, bool)
        for each in bounds:
            cut(mask, each)[:] = True
        return mask

    def _in_patches(self, boxes: np.ndarray) -> np.ndarray:
        return (boxes / self._patch).round()

    def _shares(self, mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return np.array([cut(mask, bounds).mean() for bounds in self._in_patches(boxes)])


def _unlike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (cv2.absdiff(first, second) > STILL).view(np.uint8)
