"""Searching only some windows of a picture, by packing them onto one small sheet."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.boxes import Size, centres, clip, holding, inside, sides
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.letterbox import PADDING_GREY, resize
from sitewatch.detect.detector import Detector

SHEETS = ((256, 224), (288, 288), (384, 320))
"""Few and fixed, since a network is compiled for each."""
MARGIN = 12
"""Pixels of context on every side of a window."""
GRID = 8
"""Pixels. Windows are placed on the sheet in steps of this."""
WORTH_IT = 0.55
"""The greatest share of the whole picture's pixels that a sheet may have."""
WITHIN = 0.7
"""A box with less of itself in one window is made of two, and is nobody."""


@dataclass(frozen=True)
class Layout:
    sheet: Size
    windows: np.ndarray
    """In the picture."""
    views: np.ndarray
    """The windows with their margins."""
    places: np.ndarray
    """On the sheet."""


@dataclass(frozen=True)
class Sheets:
    detectors: Mapping[Size, Detector]
    """For each size of sheet, from the smallest. There are none for a model whose input has one size."""
    long_side: int
    """That to which whole pictures are shrunk. Windows are shrunk as much."""

    def lay_out(self, windows: np.ndarray, size: Size) -> Layout | None:
        """None if the whole picture is as good to search."""
        scale = min(1, self.long_side / max(size))
        views = clip(windows + np.array([-1, -1, 1, 1]) * round(MARGIN / scale), size)
        extents = (sides(views) * scale).round().astype(int).clip(1)
        for sheet in self.detectors:
            worthwhile = 0 < extents.prod(1).sum() <= np.prod(sheet) <= WORTH_IT * scale**2 * np.prod(size)
            if worthwhile and (corners := _packed(extents, sheet)) is not None:
                return Layout(sheet, windows, views, np.hstack([corners, corners + extents]))
        return None

    def search(self, image: np.ndarray, layout: Layout, min_score: float) -> Detections:
        sheet = np.full((*layout.sheet[::-1], 3), PADDING_GREY, np.uint8)
        for window, place in zip(layout.views, layout.places, strict=True):
            cut(sheet, place)[:] = resize(cut(image, window), tuple(sides(place).tolist()))
        found = self.detectors[layout.sheet](sheet, min_score)
        shares = inside(found.boxes, layout.places)
        homes = shares.argmax(1)
        views, places = layout.views[homes], layout.places[homes]
        start, end = np.tile(places[:, :2], 2), np.tile(places[:, 2:], 2)
        boxes = (found.boxes.clip(start, end) - start) * np.tile(sides(views) / sides(places), 2)
        boxes += np.tile(views[:, :2], 2)
        # A margin shows parts of the neighbours, who have windows of their own.
        own = holding(layout.windows, centres(boxes))[np.arange(len(homes)), homes]
        return found.with_boxes(boxes.astype(np.float32))[own & (shares.max(1) >= WITHIN)]

    def warm_up(self) -> None:
        for (width, height), detector in self.detectors.items():
            detector(np.zeros((height, width, 3), np.uint8), 1.0)


def _packed(extents: np.ndarray, sheet: Size) -> np.ndarray | None:
    """The top left corners, if all fit. The tallest go first, each as far to the left as there is room."""
    taken, corners = np.zeros((sheet[0] // GRID, sheet[1] // GRID), np.uint8), np.zeros_like(extents)
    for index in np.argsort(-extents[:, 1], kind="stable"):
        width, height = -(-extents[index] // GRID)
        blocked = cv2.dilate(taken, np.ones((width, height), np.uint8), None, (0, 0), 1, cv2.BORDER_CONSTANT, 1)
        if blocked.all():
            return None
        x, y = np.unravel_index(blocked.argmin(), blocked.shape)
        taken[x : x + width, y : y + height], corners[index] = 1, (GRID * x, GRID * y)
    return corners
