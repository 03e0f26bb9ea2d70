"""The main job on one camera: frames in, people, motion and events out."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

import numpy as np

from sitewatch.core.detections import Detections
from sitewatch.core.event import Event
from sitewatch.core.frame import Frame
from sitewatch.core.observations import Look, MotionScore, Track
from sitewatch.motion.methods import MethodName
from sitewatch.motion.model import MotionModel
from sitewatch.motion.monitor import MotionMonitor
from sitewatch.motion.sensor import MotionSensor
from sitewatch.pipeline.judges import CropJudge, FrameJudge, Judge
from sitewatch.pipeline.models import Appearance, Models
from sitewatch.pipeline.pace import Pace
from sitewatch.rules.camera import Camera
from sitewatch.rules.engine import Moment, RuleEngine
from sitewatch.track.tracker import TRACKERS, Tracker, TrackerName


@dataclass(frozen=True)
class Job:
    """What all the sources of one run share."""

    models: Models
    appearance: Appearance
    tracker: TrackerName = "default"
    motion: MotionModel | None = None
    motion_method: MethodName = "default"
    min_score: float | None = None
    """Replaces the people model's threshold."""
    timezone: tzinfo | None = None
    recorded: datetime | None = None
    """When recordings began, for rules with hours. By default what each file says."""
    seconds: float | None = None
    """Stop after this much of each source."""

    @property
    def hashes(self) -> dict[str, str | None]:
        """The SHA-256 of each model file."""
        models = self.models
        return {
            "people": models.people.sha256,
            "behaviours": models.behaviours.sha256,
            "appearance": self.appearance.sha256,
        }


@dataclass(frozen=True)
class Result:
    """One frame of the source, with all that is known at that moment."""

    frame: Frame
    people: Sequence[Track]
    objects: Sequence[Track]
    """What a whole-frame behaviour model is tracking."""
    motion: MotionScore | None
    """None while normal motion is being learned."""
    ongoing: Sequence[Event]
    """Events that have been raised and are not over, as they stand so far."""
    events: Sequence[Event] = ()
    """Events that are now over. Each appears here exactly once."""
    looks: Sequence[Look] = ()
    """The people who were judged on this frame."""
    notes: Sequence[str] = ()
    bodies: np.ndarray | None = field(default=None, repr=False)
    """The box of everyone who may be there, however faint, or None on a frame that was not analysed."""
    sightings: Sequence[tuple[float, Track]] | None = field(default=None, repr=False)
    """The detections that joined a track, with their times, or None where the detector did not run."""


class Analysis:
    def __init__(self, job: Job, camera: Camera, source: str, pace: Pace, duration: float | None = None) -> None:
        """`duration` is that of a recording."""
        behaviours, settings, ids = job.models.behaviours, TRACKERS[job.tracker], itertools.count(1)
        threshold = job.models.people.threshold if job.min_score is None else job.min_score
        normal = job.motion or (MotionModel.read(camera.motion) if camera.motion else None)
        method = normal.method if normal else job.motion_method

        self.rules = camera.rules_in_force(behaviours.behaviours)
        self.notes: list[str] = []
        """Passed on with the next result."""
        self._job, self._pace = job, pace
        self._tracker = Tracker(settings, threshold, job.appearance.same_person, ids)
        self._judge: Judge = FrameJudge(behaviours, settings, ids) if behaviours.whole_frame else CropJudge(behaviours)
        self._sensor = MotionSensor(method)
        self.monitor = MotionMonitor(normal, method, duration, self.notes.append)
        self.engine = RuleEngine(source, self.rules, camera.zones, behaviours.thresholds)
        self._latest: Result | None = None
        self._bodies = Detections.empty().boxes

    def step(self, frame: Frame, wall_clock: datetime | None, fault: str | None = None, hurry: bool = False) -> Result:
        """`fault` says what is wrong with the picture. In a `hurry`, the tracker alone says where people are."""
        before = self._latest
        resized = before is not None and before.frame.size != frame.size
        if before and resized:
            self._tracker.rescale(*np.divide(frame.size, before.frame.size))
        if self._pace.due(frame.time) or resized or before is None:
            self._latest = self._analyse(frame, wall_clock, fault, detect=resized or before is None or not hurry)
        else:
            people, objects = self._tracker.tracks(frame.time), self._judge.objects(frame.time)
            self._latest = Result(frame, people, objects, before.motion, before.ongoing)
        return self._latest

    def wait(self, time: float, wall_clock: datetime, fault: str) -> list[Event]:
        """Let time pass with no picture, and return the events that are over."""
        self._tracker.update(time, Detections.empty(), np.zeros((0, 0)))
        return self.engine.update(Moment(time, (1, 1), wall_clock=self._local(wall_clock), fault=fault))

    def follow(self, camera: Camera) -> list[Event]:
        """Take up new zones and rules, and return the events that this ends."""
        self.rules = camera.rules_in_force(self._job.models.behaviours.behaviours)
        return self.engine.change(self.rules, camera.zones)

    def _local(self, wall_clock: datetime | None) -> datetime | None:
        return wall_clock and wall_clock.astimezone(self._job.timezone)

    def _analyse(self, frame: Frame, wall_clock: datetime | None, fault: str | None, detect: bool) -> Result:
        image, time = frame.image, frame.time
        reading = self._sensor.read(image, time)
        self._tracker.shift(*np.multiply(reading.flow.shift, frame.size))
        sightings = None
        if detect:
            found = self._job.models.people.detect(image, self._tracker.min_score)
            self._bodies = found.boxes
            sightings = self._tracker.update(time, found, self._job.appearance.embed(image, found.boxes))
        seen = [track for at, track in sightings or () if at == time]
        people = self._tracker.tracks(time)
        looks = self._judge.look(frame, seen) if detect else []
        motion = self.monitor.score(reading, frame.size, people, self._bodies)

        events = self.engine.update(Moment(time, frame.size, seen, looks, motion, self._local(wall_clock), fault))
        notes, self.notes[:] = list(self.notes), []
        objects, ongoing = self._judge.objects(time), self.engine.ongoing
        return Result(frame, people, objects, motion, ongoing, events, looks, notes, self._bodies, sightings)
