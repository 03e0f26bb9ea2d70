"""The parameters of the motion method, and its two presets."""

from dataclasses import dataclass
from typing import Literal

MethodName = Literal["default", "paper"]


@dataclass(frozen=True)
class FlowSettings:
    method: Literal["dis", "lucas-kanade"] = "dis"
    max_step: float = 1.3
    """Seconds. Pictures further apart have too little in common."""
    reliable_step: float = 0.4
    """With pictures further apart, runners do not overlap themselves and are measured too slow. The user is told."""
    noise: float = 2.5
    """Grey levels. Where a neighbourhood changes less, any flow is the algorithm's guess."""
    max_unexplained: float = 0.8
    """A change is movement if the flow leaves less than this share of it unexplained."""
    cut_difference: float = 8.0
    """It is a cut if half of the picture differs by this many grey levels, even after the flow is taken out."""
    settling_seconds: float = 0.6
    """Nothing is measured for this long after a cut, a turn or a stall, while exposure and compression recover."""
    min_camera_shift: float = 0.25
    min_still_share: float = 0.15
    """The camera is steady if this share of the textured places move by less than `min_camera_shift` pixels."""
    min_camera_share: float = 0.3
    """Its movement must account for this share of those places. Otherwise a crowd fills the picture."""
    max_pan_speed: float = 25.0
    """Pixels a second. A slower pan is taken out of the flow, and during a faster one nothing is measured."""


@dataclass(frozen=True)
class MotionSettings:
    name: MethodName = "default"
    flow: FlowSettings = FlowSettings()
    features: Literal["speeds", "influence"] = "speeds"
    """Speeds are measured against the usual speed of their place. Paper 2's influence map is compared as it is."""
    velocity_lag: float = 0.2
    """Each thing's velocity is averaged along its path over about this many seconds, which takes out swinging limbs."""
    non_person_weight: float = 1.0
    """Where calibration saw only people move, the score of anything else grows by up to this share."""
    walking_speed: float = 0.9
    """A brisk walk, in body heights a second. It counts as usual wherever little has yet been seen."""
    still: float = 2.0
    """A cell whose features are all under this is not moving."""
    clusters: int = 10
    neighbours: tuple[int, int] = (1, 1)
    """How many cells up and down, and left and right, share what is normal."""
    top_cells: int = 5
    """A frame's score is the mean of this many of its highest cells."""
    averaged_maps: int = 1
    smoothing: float = 0.25
    """Seconds over which the median of the scores is taken."""
    min_threshold: float = 0.85
    learning_seconds: float = 10.0
    """With no motion file, normal is learned from this much of the start."""
    uncalibrated_margin: float = 1.2
    """The threshold is raised by this factor when nobody chose the footage as typical."""
    min_nuisance: float = 0.7
    """Movement that no person explains is dropped if the verifier is this sure that it is light, an animal or such."""
    global_share: float = 0.02
    global_movers: int = 3
    """Motion is global if it covers `global_share` of the picture, and this many separate things take part."""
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
        flow=FlowSettings(method="lucas-kanade"),
        features="influence",
        velocity_lag=0.0,
        non_person_weight=0.0,
        still=1e-4,
        clusters=5,
        neighbours=(0, 0),
        top_cells=1,
        averaged_maps=3,
        smoothing=0.0,
        min_threshold=0.05,
    ),
}
