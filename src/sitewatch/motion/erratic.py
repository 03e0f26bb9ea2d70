"""Finds erratic motion in the motion feature map. It needs no calibration."""

import math

import cv2
import numpy as np

from sitewatch.core.boxes import Size, sides, size_of
from sitewatch.core.crops import cut
from sitewatch.motion.features import DIRECTIONS, directed_speeds
from sitewatch.motion.flow import Flow

LAG_SECONDS = 1.0
"""The maps are averaged over about this long."""
LEAST_HEIGHT = 2.5
"""Cells. A smaller person counts as this tall, since the map cannot resolve their limbs."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class ErraticMotion:
    """Motion is erratic where it goes both ways at once, and keeps taking new directions."""

    def __init__(self) -> None:
        self._features: np.ndarray | None = None
        self._maps = np.zeros((0, 0, 2), np.float32)
        self._time = -math.inf

    def update(self, flow: Flow, size: Size, people: np.ndarray, walkers: np.ndarray) -> np.ndarray:
        """Gives how erratic the motion is in each of the `people`, boxes in a picture of this `size`.

        What moves in the boxes of the `walkers` is left out, since people who pass each other also go both ways.
        """
        before = self._features
        self._features = None if flow.velocity is None or not len(people) else directed_speeds(flow.velocity)
        if self._features is None or before is None or before.shape != self._features.shape:
            return np.zeros(len(people))
        to_cells = np.divide(size_of(before) * 2, size * 2)
        features = self._features.copy()
        for box in walkers * to_cells:
            cut(features, _whole_cells(box))[:] = 0
        nearby = cv2.blur(features, (3, 3))
        opposed = np.minimum(nearby[..., : DIRECTIONS // 2], nearby[..., DIRECTIONS // 2 :]).mean(2)
        fresh = (features - cv2.dilate(before, _NEIGHBOURS)).clip(0).max(2)
        self._average_in(np.dstack([opposed, fresh]), flow)

        boxes = people * to_cells
        heights = np.maximum(sides(boxes) * [1.5, 1], LEAST_HEIGHT).max(1)
        means = np.array([cut(self._maps, _whole_cells(box)).mean((0, 1)) for box in boxes])
        return np.sqrt(means.prod(1) / heights)

    def _average_in(self, maps: np.ndarray, flow: Flow) -> None:
        if self._maps.shape != maps.shape:
            self._maps = np.zeros_like(maps)
        elapsed = flow.time - self._time
        weight = 1 - math.exp(-min(elapsed, max(flow.step, 0.2)) / LAG_SECONDS)
        self._maps = self._maps * math.exp(-elapsed / LAG_SECONDS) + weight * maps
        self._time = flow.time


def _whole_cells(box: np.ndarray) -> np.ndarray:
    return np.concatenate([np.floor(box[:2]), np.ceil(box[2:])])
