"""One picture of a video."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import cv2
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.letterbox import resize

STILL = 6
"""Grey levels. In a much shrunken picture, a pixel that changes by no more shows only noise."""


@dataclass(frozen=True)
class Frame:
    index: int
    """Counted from 0."""
    time: float
    """Seconds since the source's first frame."""
    size: Size
    convert: Callable[[], np.ndarray] = field(repr=False)
    shrink: Callable[[Size], np.ndarray] | None = field(default=None, repr=False)
    """A way to `grey` that needs no colours."""

    @cached_property
    def image(self) -> np.ndarray:
        """Upright RGB. It is made on first use, since most frames of a fast video are never looked at."""
        return self.convert()

    def picture(self) -> np.ndarray:
        """As `image`, but one that is made now is not kept, since the frame may have long to wait."""
        return vars(self)["image"] if "image" in vars(self) else self.convert()

    def blank(self) -> "Frame":
        """The same moment, holding no picture."""
        return Frame(self.index, self.time, self.size, partial(np.zeros, (*self.size[::-1], 3), np.uint8))

    def grey(self, size: Size) -> np.ndarray:
        return self.shrink(size) if self.shrink else cv2.cvtColor(resize(self.image, size), cv2.COLOR_RGB2GRAY)
