"""The parameters of the motion method, and its two presets."""

from dataclasses import dataclass
from typing import Literal

MethodName = Literal["default", "paper"]


@dataclass(frozen=True)
class MotionSettings:
    name: MethodName = "default"
    flow: Literal["dis", "lucas-kanade"] = "dis"
    features: Literal["speeds", "influence"] = "speeds"
    """Speeds are measured against the usual speed of their place. Paper 2's influence map is compared as it is."""
    still: float = 2.0
    """A cell whose features are all under this is not moving."""
    clusters: int = 10
    neighbours: tuple[int, int] = (1, 2)
    """How many cells up and down, and left and right, share what is normal."""
    top_cells: int = 5
    """A frame's score is the mean of this many of its highest cells."""
    averaged_maps: int = 1
    smoothing: float = 0.45
    """Seconds over which the median of the scores is taken."""
    min_threshold: float = 0.85
    learning_seconds: float = 10.0
    """With no motion file, normal is learned from this much of the start."""
    uncalibrated_margin: float = 1.2
    """The threshold is raised by this factor when nobody chose the footage as typical."""
    changed_view_seconds: float = 2.0
    """A view that differs for less is a passing obstruction."""
    quarantine_seconds: float = 3.0
    """Nothing this near to an incident is learned as normal."""
    refit_seconds: float = 60.0
    horizon: int = 3000
    """Each cell remembers about this many of its latest movements, which is five minutes of constant traffic."""
    view_lag: float = 120.0
    """The remembered view follows the real one with a lag of this many seconds, as through dusk."""

    @property
    def relative(self) -> bool:
        return self.features == "speeds"


METHODS: dict[MethodName, MotionSettings] = {
    "default": MotionSettings(),
    "paper": MotionSettings(
        name="paper",
        flow="lucas-kanade",
        features="influence",
        still=1e-4,
        clusters=5,
        neighbours=(0, 0),
        top_cells=1,
        averaged_maps=3,
        smoothing=0.0,
        min_threshold=0.05,
    ),
}
