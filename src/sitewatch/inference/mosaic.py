"""The ROI mosaic: regions of interest are packed onto one small canvas, so the detector examines only those."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.boxes import Size, as_boxes, centres, clip, holding, inside, sides
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.letterbox import PADDING_GREY, Letterbox, resize
from sitewatch.inference.detector import Detector

CANVAS = 352, 288
"""There is one size, since each that a network is compiled for holds 60 MB."""
MAX_PIXEL_SHARE = 0.6
"""A mosaic is used only if its canvas has at most this share of the full frame's pixels."""
MARGIN = 12
"""Pixels of context on every side of a region."""
GRID = 8
"""Regions are placed on the canvas in steps of this many pixels."""
MIN_IN_ONE_TILE = 0.7
"""A box with less of itself in one tile is made of two regions, and is nobody."""
MIN_OVERVIEW_HEIGHT = 80
"""People who are this many pixels tall on the canvas are found as well as in the full frame."""


@dataclass(frozen=True)
class MosaicLayout:
    regions: np.ndarray
    """The regions of interest, in the frame."""
    padded: np.ndarray
    """The regions with their margins."""
    tiles: np.ndarray
    """Where each padded region lies on the canvas."""


@dataclass(frozen=True)
class RoiMosaic:
    detector: Detector
    long_side: int
    """The size to which full frames are shrunk. Regions are shrunk by the same factor."""

    def lay_out(self, regions: np.ndarray, size: Size) -> MosaicLayout | None:
        """Gives None if the regions do not fit, or if the full frame would cost little more."""
        if not len(regions) or not self._saves_time(size):
            return None
        scale = self._scale(size)
        padded = clip(regions + np.array([-1, -1, 1, 1]) * round(MARGIN / scale), size)
        extents = (sides(padded) * scale).round().astype(int).clip(1)
        corners = _packed(extents) if extents.prod(1).sum() <= np.prod(CANVAS) else None
        return None if corners is None else MosaicLayout(regions, padded, np.hstack([corners, corners + extents]))

    def overview(self, people: np.ndarray, size: Size) -> MosaicLayout | None:
        """Shrinks the whole frame onto the canvas, if there are people and all of them would still be large."""
        letterbox = Letterbox.onto(size, CANVAS)
        heights = sides(letterbox.to_canvas(people))[:, 1]
        if not (len(people) and heights.min() >= MIN_OVERVIEW_HEIGHT and self._saves_time(size)):
            return None
        whole = as_boxes([0, 0, *size])
        return MosaicLayout(whole, whole, letterbox.to_canvas(whole).round().astype(int))

    def detect(self, image: np.ndarray, layout: MosaicLayout, min_score: float) -> Detections:
        canvas = _blank()
        for region, tile in zip(layout.padded, layout.tiles, strict=True):
            cut(canvas, tile)[:] = resize(cut(image, region), tuple(sides(tile).tolist()))
        found = self.detector(canvas, min_score)

        shares = inside(found.boxes, layout.tiles)
        owners = shares.argmax(1)
        padded = layout.padded[owners]
        tiles = layout.tiles[owners]
        start, end = np.tile(tiles[:, :2], 2), np.tile(tiles[:, 2:], 2)
        boxes = (found.boxes.clip(start, end) - start) * np.tile(sides(padded) / sides(tiles), 2)
        boxes += np.tile(padded[:, :2], 2)
        # A margin shows parts of the neighbours, who have regions of their own.
        in_own_region = holding(layout.regions, centres(boxes))[np.arange(len(owners)), owners]
        return found.with_boxes(boxes.astype(np.float32))[in_own_region & (shares.max(1) >= MIN_IN_ONE_TILE)]

    def warm_up(self) -> None:
        self.detector(_blank(), 1.0)

    def _scale(self, size: Size) -> float:
        return min(1, self.long_side / max(size))

    def _saves_time(self, size: Size) -> bool:
        return math.prod(CANVAS) <= MAX_PIXEL_SHARE * self._scale(size) ** 2 * math.prod(size)


def _blank() -> np.ndarray:
    return np.full((*CANVAS[::-1], 3), PADDING_GREY, np.uint8)


def _packed(extents: np.ndarray) -> np.ndarray | None:
    """Gives the top left corners, if all fit. The tallest go first, each as far to the left as there is room."""
    taken = np.zeros((CANVAS[0] // GRID, CANVAS[1] // GRID), np.uint8)
    corners = np.zeros_like(extents)
    for index in np.argsort(-extents[:, 1], kind="stable"):
        width, height = -(-extents[index] // GRID)
        blocked = cv2.dilate(taken, np.ones((width, height), np.uint8), None, (0, 0), 1, cv2.BORDER_CONSTANT, 1)
        if blocked.all():
            return None
        x, y = np.unravel_index(blocked.argmin(), blocked.shape)
        taken[x : x + width, y : y + height] = 1
        corners[index] = GRID * x, GRID * y
    return corners
