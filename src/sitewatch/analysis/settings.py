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
    settled_wait: float = 5.0
    """It then has none for this long while someone else is near an alert. An event ends after ten seconds with none."""


@dataclass(frozen=True)
class QuestionSettings:
    """How often the verifier is asked about safety gear and phrases. One turn answers all of a camera's questions."""

    max_turns_per_second: float = 2.0
    """This is for a whole camera."""
    least_wait: float = 0.5
    """Seconds until the next turn of someone whose latest answer is at odds with those before."""
    first_wait: float = 1.5
    longest_wait: float = 6.0
    """While someone's answers agree, their wait doubles from `first_wait` up to this."""


@dataclass(frozen=True)
class FallSettings:
    """When someone is taken to have gone down, and how the verifier is then asked. Lengths are in their own height."""

    seconds: float = 5.0
    """They are compared with their tallest box of this many seconds."""
    min_drop: float = 0.3
    """The top of their box must sink by this much, and the box must shrink by as much."""
    lying_ratio: float = 1.3
    """A new track is proposed too if its box is this many times as wide as it is tall."""
    lost_seconds: float = 0.9
    sinking_seconds: float = 1.5
    min_sinking: float = 0.1
    """A track that is lost is proposed if, from `sinking_seconds` before that, the flow in it has sunk this far."""
    min_area: float = 0.06
    """Something of this size, in heights squared, must then be new on the floor."""
    min_changed: float = 0.25
    """This share of a box must differ from before for it to hold something new."""
    same_place_iou: float = 0.3
    settling_seconds: float = 1.5
    """For this long, the place of someone who is lost is sought afresh. Then it stays where it is."""
    first_wait: float = 0.5
    longest_wait_when_down: float = 4.0
    longest_wait: float = 30.0
    """Seconds until the verifier is asked. Before `longest_wait`, the place must also have changed."""
    moved_iou: float = 0.5
    """Someone whose box overlaps the one that was last judged by less is judged again at once."""
    refusals: int = 2
    clear_no: float = 0.45
    """An untracked place is given up after so many answers under the threshold, or one under this share of it."""
    margin: float = 0.15
    """The verifier sees this much round the person, to tell the floor from furniture."""
    threshold: float = 0.6


@dataclass(frozen=True)
class FightSettings:
    """When erratic motion is shown to the verifier, and how the two are weighed."""

    path_seconds: float = 1.5
    path_step: float = 0.25
    walking_speed: float = 0.3
    min_straightness: float = 0.9
    """A track that has gone this straight for `path_seconds`, at `walking_speed` body heights a second, only passes."""
    min_erratic: float = 0.2
    max_erratic: float = 2.0
    """Wilder motion counts for no more than this, so that it cannot outvote the verifier."""
    least_window: float = 0.45
    """The verifier sees at least this share of the picture's shorter side, as a box in a brawl may hold one limb."""
    least_wait: float = 0.5
    settled_wait: float = 1.5
    longest_wait: float = 8.0
    """Seconds between two moments: while it may be a fight, once it is one, and at most while it seems to be none."""
    promising: float = 0.4
    """A moment that scores this share of the threshold is followed up at once."""
    clear_no: float = 0.1
    """One that scores under this share of it brings the longest wait at once."""
    wilder: float = 1.5
    """Motion that is this many times as erratic as at the last moment cuts the wait to a quarter."""
    moments: int = 3
    moments_within: float = 5.0
    """The score is that of so many moments together, which overlap and lie within so many seconds."""
    looks_weight: float = 0.72
    company_weight: float = 0.17
    motion_weight: float = 0.91
    bias: float = 0.17
    """A moment's log odds: from the verifier's of a fight and of several people, and the logarithm of its motion.

    They are a logistic regression on the training clips of the Surveillance Camera Fight Dataset.
    """
    threshold: float = 0.8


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
    upright_ratio: float = 1.8
    min_travel: float = 0.3
    travel_seconds: float = 0.8
    """Nor is one that is `upright_ratio` times as tall as wide, and has gone `min_travel` of its height.

    An animal is not upright, and a tripod does not walk. An upright track is given `travel_seconds` to show this.
    """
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
    questions: QuestionSettings = QuestionSettings()
    fall: FallSettings = FallSettings()
    fight: FightSettings = FightSettings()
    motion: MotionSettings = METHODS["default"]
    tamper: TamperSettings = TamperSettings()

    def interval_at(self, fps: float) -> float:
        """Gives the seconds between analysed frames on a camera with this `fps`."""
        return min(self.analysis_interval, 1 / fps)
