"""The parameters of every stage of the pipeline. `run.json` records them."""

from dataclasses import dataclass

from sitewatch.motion.settings import METHODS, MotionSettings
from sitewatch.tracking.settings import TRACKERS, TrackerSettings


@dataclass(frozen=True)
class DetectionSettings:
    """When and where the people detector runs."""

    full_frame_interval: float = 10.0
    """The whole picture is examined at least once in this many seconds."""
    overview_seconds: float = 1.0
    """While all the people are large, a shrunken picture serves. The full one follows this soon, for anyone small."""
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
    """How the behaviour model's time is shared among the people in view. Rates are for a whole camera."""

    screening_interval: float = 0.5
    """Each person is screened once in this many seconds, while `max_screenings_per_second` allows."""
    max_screenings_per_second: float = 4.0
    min_checks_per_second: float = 0.4
    """The second look's pace while nobody is near an alert."""
    max_checks_per_second: float = 2.5
    evidence_step: float = 0.5
    """Each check moves a track's evidence this share of the way to that check's score."""
    settled_seconds: float = 1.5
    """Once the evidence has been over a threshold for this long, the alert is out, and it needs few more checks."""


@dataclass(frozen=True)
class LifeSettings:
    """When a track has shown that it is no poster or mannequin."""

    seconds: float = 3.0
    """Its box is compared with the same place this long before."""
    min_difference: float = 0.6
    min_share: float = 0.01
    """This share of the box must have changed by `min_difference` times the box's own contrast."""
    passer_margin: float = 0.25
    """Change does not count within this many body widths of someone else."""
    min_travel: float = 0.5
    """In a crowd no pixel may be its own, so it is also enough that it has moved this many body heights."""


@dataclass(frozen=True)
class PersonSettings:
    """When the verifier is asked whether a track is a person, and how its answer is taken."""

    sure_score: float = 0.75
    """A track that the people detector gives this score is not shown to it."""
    min_person: float = 0.2
    """This probability is enough, since a missed intruder is worse than a false alert."""
    recheck_seconds: float = 2.0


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
    life: LifeSettings = LifeSettings()
    person: PersonSettings = PersonSettings()
    behaviours: BehaviourSettings = BehaviourSettings()
    motion: MotionSettings = METHODS["default"]
    tamper: TamperSettings = TamperSettings()

    def interval_at(self, fps: float) -> float:
        """Gives the seconds between analysed frames on a camera with this `fps`."""
        return min(self.analysis_interval, 1 / fps)
