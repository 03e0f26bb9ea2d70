"""Privacy masks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import cv2
import numpy as np

from sitewatch.core.frame import Frame
from sitewatch.core.images import size_of

Masks = Collection[Sequence[tuple[float, float]]]
"""Polygons, in fractions of the picture."""


def masked(frame: Frame, masks: Masks) -> Frame:
    """A frame from which the unmasked picture cannot be had."""
    if not (masks := tuple(masks)):
        return frame
    return replace(
        frame,
        convert=lambda: black_out(frame.picture().copy(), masks),
        shrink=lambda size: black_out(frame.grey(size), masks),
    )


def black_out(image: np.ndarray, masks: Masks) -> np.ndarray:
    for mask in masks:  # One call for all of them would leave their overlaps clear.
        cv2.fillPoly(image, [(np.array(mask) * size_of(image)).round().astype(np.int32)], (0, 0, 0))
    return image
