"""Fitting a picture to a network's input without changing its shape."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.boxes import Size, clip, size_of

PADDING_GREY = 114
STRIDE = 32
SPARED = 0.025
"""A picture that is being shrunk loses this much more if that spares a row of padding, as it does at 16:9."""


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Resizes without aliasing. Exact halving is many times faster than area resampling by any other factor."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    return image if size_of(image) == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


@dataclass(frozen=True)
class Letterbox:
    """A picture of size `source`, resized to `inner` and centred on a grey `canvas`."""

    source: Size
    inner: Size
    canvas: Size

    @classmethod
    def onto(cls, source: Size, canvas: Size) -> "Letterbox":
        """Fills a canvas of a fixed size."""
        return cls(source, scaled(source, min(canvas[0] / source[0], canvas[1] / source[1])), canvas)

    @classmethod
    def within(cls, source: Size, long_side: int) -> "Letterbox":
        """Shrinks to `long_side` if need be, and pads only as far as the network's stride demands."""
        scale = min(1, long_side / max(source))
        if scale < 1 and (short := min(source) * scale) % STRIDE <= SPARED * short:
            scale *= 1 - short % STRIDE / short
        width, height = scaled(source, scale)
        return cls(source, (width, height), (math.ceil(width / STRIDE) * STRIDE, math.ceil(height / STRIDE) * STRIDE))

    @property
    def _offset(self) -> Size:
        return (self.canvas[0] - self.inner[0]) // 2, (self.canvas[1] - self.inner[1]) // 2

    @property
    def _scale(self) -> np.ndarray:
        return np.divide(self.inner * 2, self.source * 2, dtype=np.float32)

    def apply(self, image: np.ndarray) -> np.ndarray:
        left, top = self._offset
        canvas = np.full((self.canvas[1], self.canvas[0], 3), PADDING_GREY, np.uint8)
        canvas[top : top + self.inner[1], left : left + self.inner[0]] = resize(image, self.inner)
        return canvas

    def to_canvas(self, boxes: np.ndarray) -> np.ndarray:
        return boxes * self._scale + np.array(self._offset * 2, np.float32)

    def to_source(self, boxes: np.ndarray) -> np.ndarray:
        return clip((boxes - np.array(self._offset * 2, np.float32)) / self._scale, self.source)
