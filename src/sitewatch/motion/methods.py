"""The named ways of scoring motion."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sitewatch.motion.features import directed_speeds, influence_map
from sitewatch.motion.flow import FlowMethod

MethodName = Literal["default", "paper"]


@dataclass(frozen=True)
class Method:
    flow: FlowMethod
    features: Callable[[np.ndarray], np.ndarray]
    still: float
    """A cell whose features are all under this is not moving."""
    clusters: int
    neighbours: tuple[int, int]
    """How many cells up and down, and left and right, share what is normal."""
    relative: bool
    """Whether features are speeds, to be measured against the usual speed of their place."""
    top_cells: int
    """A picture's score is the mean of this many of its highest cells."""
    averaged_maps: int
    smoothing: float
    """Seconds over which the median of the scores is taken."""
    least_threshold: float


METHODS: dict[MethodName, Method] = {
    "default": Method(
        flow="dis",
        features=directed_speeds,
        still=2.0,
        clusters=10,
        neighbours=(1, 2),
        relative=True,
        top_cells=5,
        averaged_maps=1,
        smoothing=0.45,
        least_threshold=0.85,
    ),
    "paper": Method(
        flow="lucas-kanade",
        features=influence_map,
        still=1e-4,
        clusters=5,
        neighbours=(0, 0),
        relative=False,
        top_cells=1,
        averaged_maps=3,
        smoothing=0.0,
        least_threshold=0.05,
    ),
}
