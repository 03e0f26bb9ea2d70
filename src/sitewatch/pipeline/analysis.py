"""The main job on one camera: frames in, people, motion and events out."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import numpy as np

from sitewatch.core.detections import Detections
from sitewatch.core.event import Event
from sitewatch.core.frame import Frame
from sitewatch.core.observations import Look, MotionScore, Track
from sitewatch.core.stopwatch import Stopwatch
from sitewatch.motion.model import MotionModel
from sitewatch.motion.monitor import MotionMonitor
from sitewatch.motion.sensor import Reading
from sitewatch.pipeline.job import Job
from sitewatch.pipeline.judges import CropJudge, FrameJudge, Judge
from sitewatch.pipeline.perception import Percept, Perception
from sitewatch.rules.camera import Camera
from sitewatch.rules.engine import Moment, RuleEngine
from sitewatch.track.tracker import TRACKERS, Tracker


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
    """Frames go through its `perception`, and what that gives through `step`."""

    def __init__(
        self, job: Job, camera: Camera, source: str, duration: float | None = None, every: float | None = None
    ) -> None:
        """`duration` is that of a recording. `every` replaces the tracker's seconds between detections."""
        behaviours, settings, ids = job.models.behaviours, TRACKERS[job.settings.tracker], itertools.count(1)
        normal = job.motion or (MotionModel.read(camera.motion) if camera.motion else None)
        method = normal.method if normal else job.settings.motion_method

        self.rules = camera.rules_in_force(behaviours.behaviours)
        self.notes: list[str] = []
        """Passed on with the next result."""
        self.stopwatch = Stopwatch()
        self._job, self._tracker = job, Tracker(settings, job.threshold, job.appearance.same_person, ids)
        every = every or settings.detection_seconds
        self.perception = Perception(job, method, self._tracker.min_score, every, self.stopwatch)
        self._judge: Judge = FrameJudge(behaviours, settings, ids) if behaviours.whole_frame else CropJudge(behaviours)
        self.monitor = MotionMonitor(normal, method, duration, self.notes.append)
        self.engine = RuleEngine(source, self.rules, camera.zones, behaviours.thresholds)
        self._latest: Result | None = None
        self._bodies, self._in_view = Detections.empty().boxes, set[int]()

    def step(self, percept: Percept, wall_clock: datetime | None, fault: str | None = None) -> Result:
        """`fault` says what is wrong with the picture."""
        frame, before = percept.frame, self._latest
        if before and before.frame.size != frame.size:
            self._tracker.rescale(*np.divide(frame.size, before.frame.size))
        if percept.reading:
            self._latest = self._analyse(percept, percept.reading, wall_clock, fault)
        else:
            assert before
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
        return wall_clock and wall_clock.astimezone(self._job.settings.timezone)

    def _look_between(self, frame: Frame, people: Sequence[Track]) -> list[Look]:
        """Between searches, crops are cut where the tracker expects those whom the last one found."""
        if self._job.models.behaviours.whole_frame:
            return []
        return self._judge.look(frame, [person for person in people if person.id in self._in_view])

    def _analyse(self, percept: Percept, reading: Reading, wall_clock: datetime | None, fault: str | None) -> Result:
        frame, time, found, sightings = percept.frame, percept.frame.time, percept.found, None
        with self.stopwatch("tracking"):
            self._tracker.shift(*np.multiply(reading.flow.shift, frame.size))
            self._tracker.carry(time, partial(reading.flow.velocity_in, size=frame.size))
            if found:
                self._bodies = found.bodies
                sightings = self._tracker.update(time, found.people, found.embeddings, found.credible)
            seen = [track for at, track in sightings or () if at == time]
            self._in_view = {track.id for track in seen} if found else self._in_view
            people = self._tracker.tracks(time)
        with self.stopwatch("behaviours"):
            looks = self._judge.look(frame, seen) if found else self._look_between(frame, people)
        with self.stopwatch("motion scoring"):
            motion = self.monitor.score(reading, frame.size, people, self._bodies)

        events = self.engine.update(Moment(time, frame.size, seen, looks, motion, self._local(wall_clock), fault))
        notes, self.notes[:] = list(self.notes), []
        objects, ongoing = self._judge.objects(time), self.engine.ongoing
        return Result(frame, people, objects, motion, ongoing, events, looks, notes, self._bodies, sightings)
