"""One picture of a video."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sitewatch.core.boxes import Size


@dataclass(frozen=True)
class Frame:
    index: int
    """Counted from 0."""
    time: float
    """Seconds since the source's first frame."""
    size: Size
    convert: Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def image(self) -> np.ndarray:
        """Upright RGB. It is made on first use, since most frames of a fast video are never looked at."""
        return self.convert()
