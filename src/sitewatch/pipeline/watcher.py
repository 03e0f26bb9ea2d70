"""The main job on one source: frames in, people, motion and events out."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo

import numpy as np

from sitewatch.core.errors import InputError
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
from sitewatch.rules.engine import Moment, RuleEngine
from sitewatch.rules.site import Camera
from sitewatch.track.tracker import TRACKERS, Tracker, TrackerName
from sitewatch.video.reader import Reader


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
    sightings: Sequence[tuple[float, Track]] | None = field(default=None, repr=False)
    """The detections that joined a track, with their times, or None on a frame that was not analysed."""


class Watcher:
    def __init__(self, reader: Reader, job: Job, camera: Camera) -> None:
        self.reader, self.job, self.camera = reader, job, camera
        behaviours, settings, ids = job.models.behaviours, TRACKERS[job.tracker], itertools.count(1)
        self.rules = camera.rules_in_force(behaviours.behaviours)
        threshold = job.models.people.threshold if job.min_score is None else job.min_score
        method = job.motion.method if job.motion else job.motion_method

        self._notes: list[str] = []
        self._pace = Pace()
        self._tracker = Tracker(settings, threshold, job.appearance.same_person, ids)
        self._judge: Judge = FrameJudge(behaviours, settings, ids) if behaviours.whole_frame else CropJudge(behaviours)
        self._sensor = MotionSensor(method)
        self._monitor = MotionMonitor(job.motion, method, reader.duration, self._notes.append)
        self._engine = RuleEngine(reader.source.shown, self.rules, camera.zones, behaviours.thresholds)
        self.recorded = reader.recorded if reader.live else job.recorded or reader.recorded
        if self.recorded is None and any(rule.hours for rule in self.rules):
            self._notes.append(
                "the recording does not say when it was made, so rules apply at all hours; see --recorded"
            )

    def __iter__(self) -> Iterator[Result]:
        """A result for each frame. The last also ends the open events, even when damage then raises an error."""
        latest, damage = None, None
        try:
            for frame in self.reader:
                if self.job.seconds is not None and frame.time >= self.job.seconds:
                    break
                if latest and not self.reader.live:
                    yield latest
                latest = self._step(frame, latest)
                if self.reader.live:  # Holding a result back would hold an alert back.
                    yield latest
        except InputError as error:
            damage = error
        if latest:
            if self.reader.live:
                latest = Result(latest.frame, latest.people, latest.objects, latest.motion, ())
            notes = ["it ended before normal motion was learned, so motion was not scored"] * self._monitor.learning
            yield replace(
                latest, ongoing=(), events=[*latest.events, *self._engine.finish()], notes=[*latest.notes, *notes]
            )
        if damage:
            raise damage

    def _step(self, frame: Frame, before: Result | None) -> Result:
        resized = before is not None and before.frame.size != frame.size
        if before and resized:
            self._tracker.rescale(*np.divide(frame.size, before.frame.size))
        if self._pace.due(frame.time) or resized or before is None:
            return self._analyse(frame)
        return Result(
            frame, self._tracker.tracks(frame.time), self._judge.objects(frame.time), before.motion, before.ongoing
        )

    def _analyse(self, frame: Frame) -> Result:
        image, time = frame.image, frame.time
        reading = self._sensor.read(image, time)
        found = self.job.models.people.detect(image, self._tracker.min_score)
        shift = reading.flow.shift[0] * frame.size[0], reading.flow.shift[1] * frame.size[1]
        sightings = self._tracker.update(time, found, self.job.appearance.embed(image, found.boxes), shift)
        seen = [track for at, track in sightings if at == time]
        people = self._tracker.tracks(time)
        looks = self._judge.look(frame, seen)
        motion = self._monitor.score(reading, frame.size, people, found.boxes)

        wall_clock = self.recorded and (self.recorded + timedelta(seconds=time)).astimezone(self.job.timezone)
        events = self._engine.update(Moment(time, frame.size, seen, looks, motion, wall_clock))
        notes, self._notes[:] = list(self._notes), []
        return Result(
            frame, people, self._judge.objects(time), motion, self._engine.ongoing, events, looks, notes, sightings
        )
