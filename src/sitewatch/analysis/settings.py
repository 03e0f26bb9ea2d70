"""The parameters of every stage of the pipeline. `run.json` records them."""

from dataclasses import dataclass

from sitewatch.motion.settings import METHODS, MotionSettings
from sitewatch.tracking.settings import TRACKERS, TrackerSettings


@dataclass(frozen=True)
class DetectionSettings:
    """When and where the people detector runs."""

    full_frame_interval: float = 10.0
    """The whole picture is examined at least once in this many seconds."""
    eager_seconds: float = 0.45
    """For this long after someone enters an empty scene, it runs on every analysed frame, to confirm them soon."""
    max_shed_seconds: float = 0.7
    """The longest that a camera which is behind goes without it. After longer, rules would take people for gone."""
    stable_runs: int = 3
    """In a still scene it rests, and its boxes stand, once this many runs in a row have found as many people."""
    mosaic_after: int = 5
    """This many chances to use an ROI mosaic are passed up, as loading its network costs what they would save."""
    lost_seconds: float = 2.0
    """The place of someone who is no longer found stays a region of interest for this long."""
    min_foreground: float = 0.2
    """A place has been left when less than this share of it differs from the background."""
    min_change: float = 0.1
    """This share of a box must have changed before a middling score starts a track.

    A tripod that is examined afresh a thousand times will score like a person once.
    """
    same_place_iou: float = 0.3


@dataclass(frozen=True)
class BehaviourSettings:
    """How the behaviour model's time is shared among the people in view."""


@dataclass(frozen=True)
class TamperSettings:
    """When a camera that sends pictures is taken to be blind."""

    min_detail: float = 2.0
    """Grey levels. A view with less on 95% of it shows nothing, whatever clock or name is burnt into the rest."""
    frozen_seconds: float = 20.0
    """A camera is frozen once it has only repeated earlier pictures for this long."""
    pictures_remembered: int = 600


@dataclass(frozen=True)
class PipelineSettings:
    analysis_interval: float = 0.1
    """Seconds between analysed frames, unless a camera's `fps` asks for more. Tracks are predicted in between."""
    detection: DetectionSettings = DetectionSettings()
    tracker: TrackerSettings = TRACKERS["default"]
    behaviours: BehaviourSettings = BehaviourSettings()
    motion: MotionSettings = METHODS["default"]
    tamper: TamperSettings = TamperSettings()
