"""Searching only some windows of a picture, by packing them onto one small sheet."""

from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.boxes import Size, centres, clip, holding, inside, sides
from sitewatch.core.crops import cut
from sitewatch.core.detections import Detections
from sitewatch.core.letterbox import PADDING_GREY, resize
from sitewatch.detect.detector import Detector

SHEET = 352, 288
"""There is one size, since each that a network is compiled for holds 60 MB."""
WORTH_IT = 0.6
"""The greatest share of the whole picture's pixels that the sheet may have."""
MARGIN = 12
"""Pixels of context on every side of a window."""
GRID = 8
"""Pixels. Windows are placed on the sheet in steps of this."""
WITHIN = 0.7
"""A box with less of itself in one window is made of two, and is nobody."""


@dataclass(frozen=True)
class Layout:
    windows: np.ndarray
    """In the picture."""
    views: np.ndarray
    """The windows with their margins."""
    places: np.ndarray
    """On the sheet."""


@dataclass(frozen=True)
class Sheets:
    detector: Detector
    long_side: int
    """That to which whole pictures are shrunk. Windows are shrunk as much."""

    def lay_out(self, windows: np.ndarray, size: Size) -> Layout | None:
        """None if the whole picture is as good to search."""
        scale = min(1, self.long_side / max(size))
        if not len(windows) or np.prod(SHEET) > WORTH_IT * scale**2 * np.prod(size):
            return None
        views = clip(windows + np.array([-1, -1, 1, 1]) * round(MARGIN / scale), size)
        extents = (sides(views) * scale).round().astype(int).clip(1)
        corners = _packed(extents) if extents.prod(1).sum() <= np.prod(SHEET) else None
        return None if corners is None else Layout(windows, views, np.hstack([corners, corners + extents]))

    def search(self, image: np.ndarray, layout: Layout, min_score: float) -> Detections:
        sheet = _blank()
        for view, place in zip(layout.views, layout.places, strict=True):
            cut(sheet, place)[:] = resize(cut(image, view), tuple(sides(place).tolist()))
        found = self.detector(sheet, min_score)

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
        self.detector(_blank(), 1.0)


def _blank() -> np.ndarray:
    return np.full((*SHEET[::-1], 3), PADDING_GREY, np.uint8)


def _packed(extents: np.ndarray) -> np.ndarray | None:
    """The top left corners, if all fit. The tallest go first, each as far to the left as there is room."""
    taken, corners = np.zeros((SHEET[0] // GRID, SHEET[1] // GRID), np.uint8), np.zeros_like(extents)
    for index in np.argsort(-extents[:, 1], kind="stable"):
        width, height = -(-extents[index] // GRID)
        blocked = cv2.dilate(taken, np.ones((width, height), np.uint8), None, (0, 0), 1, cv2.BORDER_CONSTANT, 1)
        if blocked.all():
            return None
        x, y = np.unravel_index(blocked.argmin(), blocked.shape)
        taken[x : x + width, y : y + height], corners[index] = 1, (GRID * x, GRID * y)
    return corners
