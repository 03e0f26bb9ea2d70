"""Where in a fixed camera's picture the detector needs to look: where it changed, and where people were."""

from collections import deque

import cv2
import numpy as np

from sitewatch.core.boxes import Size, as_boxes, iou, sides
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections

STILL = 6
"""Grey levels. A patch that has changed by no more since it was searched holds nobody new."""
JOIN = 0, 1
"""Patches, across and down, by which changes grow, so that a head and its feet fall into one window."""
SOUGHT_SECONDS = 2.0
"""The place of someone who is no longer found is searched for this long."""
SAME_PLACE = 0.3
LIVELY = 0.1
AGREEING_SEARCHES = 3
"""In a still scene, boxes stand once this many searches in a row have found as many people."""


class Focus:
    def __init__(self, patches: np.ndarray, size: Size, threshold: float) -> None:
        self.size, self._threshold = size, threshold
        self._searched, self._patch = patches + 128, np.divide(size * 2, patches.shape[::-1] * 2)
        self._places, self._seen = as_boxes([]), np.zeros(0)
        self._counts = deque([0], maxlen=AGREEING_SEARCHES)

    def settled(self, patches: np.ndarray) -> bool:
        """Whether another search would only find what the last one did."""
        return len(set(self._counts)) == 1 and not self._changed(patches).any()

    def windows(self, patches: np.ndarray) -> np.ndarray:
        """They do not overlap."""
        wanted = cv2.dilate(self._changed(patches), np.ones((2 * JOIN[1] + 1, 2 * JOIN[0] + 1), np.uint8))
        for place in self._places / self._patch:
            cut(wanted, place + 0.5)[:] = 1
        while True:
            x, y, width, height, filled = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:].T
            bounds = np.column_stack([x, y, x + width, y + height])
            if (filled == width * height).all():
                return (bounds * self._patch).round()
            for each in bounds:
                cut(wanted, each)[:] = 1

    def note(self, time: float, patches: np.ndarray, windows: np.ndarray | None, found: Detections) -> np.ndarray:
        """Take in what a search of these windows, or of the whole picture, found. Returns which boxes have changed."""
        changed = self._changed(patches)
        lively = np.array([cut(changed, box + 0.5).mean() >= LIVELY for box in found.boxes / self._patch], bool)
        for window in [(0, 0, *self.size)] if windows is None else windows:
            bounds = (window / self._patch).round()
            cut(self._searched, bounds)[:] = cut(patches, bounds)

        sure, same = found.scores >= self._threshold, iou(found.boxes, self._places) >= SAME_PLACE
        present = sure & lively
        present[[same[:, place].argmax() for place in np.flatnonzero(same.any(0))]] = True  # The best box of each.
        missed = ~same.any(0) & (time - self._seen < SOUGHT_SECONDS)
        self._places = np.concatenate([found.boxes[present], self._places[missed]])
        self._seen = np.concatenate([np.full(present.sum(), time), self._seen[missed]])
        self._counts.append(int((sure & present).sum()))
        return lively

    def _changed(self, patches: np.ndarray) -> np.ndarray:
        return (cv2.absdiff(patches, self._searched) > STILL).view(np.uint8)
