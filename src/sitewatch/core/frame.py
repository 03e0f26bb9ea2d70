"""What a source gives: frames, and on a live source, gaps while it sends none."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial

import cv2
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.letterbox import resize
from sitewatch.core.packets import Packet

NOISE_LEVEL = 6
"""Grey levels. In a much shrunken picture, a pixel that changes by no more shows only noise."""


@dataclass(frozen=True)
class Frame:
    index: int
    """Counted from 0."""
    time: float
    """Seconds since the source's first frame."""
    size: Size
    to_rgb: Callable[[], np.ndarray] = field(repr=False)
    to_grey: Callable[[Size], np.ndarray] | None = field(default=None, repr=False)
    """Gives a small grey picture without converting the colours, where the decoder can."""
    to_shrunk: Callable[[Size], np.ndarray] | None = field(default=None, repr=False)
    """Gives a smaller RGB picture without converting the whole one. Whoever alters `to_rgb` must clear it."""
    wall_clock: datetime | None = None
    """When it was taken, if that is known."""
    late: bool = False
    """Whether it had to wait because the analysis is behind a live camera."""
    predecessor: "Frame | None" = field(default=None, repr=False)
    """A frame from just before, which was itself skipped. With it, motion can be measured at any rate of analysis."""
    detail: "Frame | None" = field(default=None, repr=False)
    """The same moment from the camera's large stream, if this is from its small one. It is decoded only on use."""
    packets: tuple[Packet, ...] | None = field(default=None, repr=False)
    """What the source sent since the frame before, timed from this frame. None unless they are being kept."""
    notes: tuple[str, ...] = ()
    """What the user should know of the source from here on, such as that its times are guessed."""
    has_picture: bool = True
    """If not, it only marks a moment of a recording, and is black."""

    @cached_property
    def image(self) -> np.ndarray:
        """The upright RGB picture. It is made on first use, since most frames of a fast video are never looked at."""
        return self.to_rgb()

    @property
    def in_detail(self) -> "Frame":
        return replace(self.detail, time=self.time) if self.detail else self

    def uncached_image(self) -> np.ndarray:
        """Gives `image` without keeping it, for a frame that may wait long in a queue."""
        return vars(self)["image"] if "image" in vars(self) else self.to_rgb()

    def without_picture(self) -> "Frame":
        """Gives the same moment in black, which frees the decoder's buffer."""
        black = partial(np.zeros, (*self.size[::-1], 3), np.uint8)
        return replace(self, to_rgb=black, to_grey=None, to_shrunk=None, has_picture=False)

    def shrunk(self, size: Size) -> np.ndarray:
        return self.to_shrunk(size) if self.to_shrunk and size != self.size else resize(self.image, size)

    def grey(self, size: Size) -> np.ndarray:
        return self.to_grey(size) if self.to_grey else cv2.cvtColor(resize(self.image, size), cv2.COLOR_RGB2GRAY)


@dataclass(frozen=True)
class Gap:
    """A moment at which a live source gives no frame."""

    time: float
    wall_clock: datetime
    cause: str | None
    """Why it is offline. None means that it is not: it sends video, but has sent no keyframe yet."""
