"""The only frame loop. `watch`, `serve`, `bench` and the Python API all drive it.

    frame -> 1. mask and optical flow -> 2. people detector -> 3. tracker -> analyzers -> scene -> rules -> events

No stage depends on a later one, so on a recording the first two run ahead on threads of their own.
Where every frame is drawn, so does the rest.
"""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.analyzers.behaviours import BehaviourAnalyzer
from sitewatch.analysis.analyzers.fall import FallAnalyzer
from sitewatch.analysis.analyzers.fight import FightAnalyzer
from sitewatch.analysis.analyzers.life import LifeAnalyzer
from sitewatch.analysis.analyzers.motion import MotionAnalyzer
from sitewatch.analysis.analyzers.objects import ObjectAnalyzer
from sitewatch.analysis.analyzers.person import PersonAnalyzer
from sitewatch.analysis.analyzers.questions import QuestionAnalyzer, questions_of
from sitewatch.analysis.analyzers.tamper import TamperAnalyzer, fault_signal
from sitewatch.analysis.detection import DetectedPeople, DetectionStage
from sitewatch.analysis.result import FrameResult
from sitewatch.analysis.settings import PipelineSettings
from sitewatch.config.camera import CameraConfig
from sitewatch.core.boxes import Size
from sitewatch.core.detections import Detections
from sitewatch.core.frame import Frame, Gap
from sitewatch.core.scene import Scene, Signal
from sitewatch.events.engine import RuleEngine
from sitewatch.events.event import Event
from sitewatch.events.kinds import kinds_for
from sitewatch.events.kinds.fall import Fall
from sitewatch.events.kinds.fight import Fight
from sitewatch.inference.pool import ModelPool
from sitewatch.inference.verifier import shipped_verifier
from sitewatch.motion.flow import Flow, FlowMeter
from sitewatch.motion.model import MotionModel
from sitewatch.motion.settings import METHODS
from sitewatch.system.prefetch import Prefetcher
from sitewatch.system.rate_limiter import RateLimiter
from sitewatch.system.stopwatch import Stopwatch
from sitewatch.tracking.tracker import Tracker
from sitewatch.video.masks import masked

FLOW_LEAD = 2
DETECTION_LEAD = 8
RESULT_LEAD = 4
"""How many pictures each stage may run ahead. The second keeps the cores busy while an analyzer takes its time."""


@dataclass(frozen=True)
class _Work:
    """A frame or a gap on its way through the stages."""

    item: Frame | Gap
    flow: Flow | None = None
    """None on a frame that is not analysed."""
    people: DetectedPeople | None = None
    shed: bool = False


_Stage = TypeVar("_Stage", _Work, FrameResult)


class CameraPipeline:
    def __init__(
        self,
        camera: CameraConfig,
        models: ModelPool,
        source: str,
        settings: PipelineSettings | None = None,
        duration: float | None = None,
        motion_kept_in: Path | None = None,
        live: bool = False,
    ) -> None:
        """`source` is the name that its events carry. `duration` is that of a recording.

        On a camera with no motion file, the normal motion that is learned can be kept in a file across restarts.
        With `live`, the frame loop does not wait for the verifier, or for a motion model to be fitted.
        """
        settings = settings or PipelineSettings()
        normal_motion = MotionModel.read(camera.motion) if camera.motion else None
        if normal_motion and normal_motion.method != settings.motion.name:
            settings = replace(settings, motion=METHODS[normal_motion.method])
        self.camera = camera
        self.models = models
        self.settings = settings
        self.stopwatch = Stopwatch()
        self.kinds = kinds_for(models.behaviours.behaviours)
        self._notes: list[str] = []

        track_ids = itertools.count(1)
        self._rate = RateLimiter(settings.interval_at(camera.fps))
        self._flow_meter = FlowMeter(settings.motion.flow)
        self._tracker = Tracker(settings.tracker, models.people_threshold, models.appearance.same_person, track_ids)
        self._detection = DetectionStage(models, settings, self._tracker.min_score, self.stopwatch)
        self._questions = QuestionAnalyzer(shipped_verifier(), settings.questions, live)
        self._questions.ask_from_now(questions_of(camera, self.kinds))
        self._analyzers: list[Analyzer] = [
            LifeAnalyzer(settings.life),
            PersonAnalyzer(models.verifier, settings.person, live),
            ObjectAnalyzer(models.behaviours, settings.tracker, track_ids)
            if models.behaviours.whole_frame
            else BehaviourAnalyzer(models.behaviours, settings.behaviours, live),
            self._questions,
            MotionAnalyzer(
                normal_motion, settings.motion, models.verifier, duration, self._notes.append, motion_kept_in, live
            ),
            TamperAnalyzer(settings.tamper),
            *self._verified_analyzers(live),
        ]
        self._engine = RuleEngine(source, self.kinds, camera.rules, camera, self._notes.append)
        self._size: Size | None = None
        self._latest = FrameResult(None, Scene(0.0, (1, 1)))

    def _verified_analyzers(self, live: bool) -> list[Analyzer]:
        """These need the verifier, and give way to a behaviour model that has a class of the same name."""
        if not (verifier := self.models.verifier):
            in_use = {self.kinds[rule.kind] for rule in self.camera.rules}
            if off := [kind.name for kind in (Fall, Fight) if kind in in_use]:
                self._notes.append(f"without the second look, no {' or '.join(off)} is raised")
            return []
        analyzers = FallAnalyzer(verifier, self.settings.fall, live), FightAnalyzer(verifier, self.settings.fight, live)
        return [each for each in analyzers if each.provides.isdisjoint(self.models.behaviours.behaviours)]

    @property
    def needed_signals(self) -> frozenset[str]:
        return self._questions.provides.union(*(self.kinds[rule.kind].needs for rule in self.camera.rules))

    @property
    def scored_of_people(self) -> list[str]:
        """The names under which a person who is judged has scores."""
        return [*self.models.behaviours.behaviours, *sorted(self._questions.provides)]

    def is_counted(self, event: Event) -> bool:
        """Says whether an event belongs in the totals by hour."""
        return event.kind in self.kinds and self.kinds[event.kind].counted_by_hour

    def warm_up(self) -> None:
        """Loads now what would otherwise stall a live camera when the first person comes."""
        if mosaic := self.models.people.mosaic:
            mosaic.warm_up()
        for analyzer in self._needed_analyzers():
            analyzer.warm_up(live=True)

    def reconfigure(self, camera: CameraConfig) -> None:
        """Takes up new shapes and rules between two frames of a live source."""
        if camera.rules != self.camera.rules:
            self._questions.ask_from_now(questions_of(camera, self.kinds))
        self.camera = camera
        self._engine.reconfigure(camera.rules, camera)
        if frame := self._latest.frame:
            self._latest = replace(self._latest, frame=masked(frame, camera.masks.values()))

    def run(
        self, items: Iterable[Frame | Gap], recording: bool = False, all_pictures: bool = True
    ) -> Iterator[FrameResult]:
        """Gives a result for each item, and then one that ends the open events.

        Without `all_pictures`, a frame that is not analysed loses its picture at once, which makes room for more.
        """
        with ExitStack() as threads:

            def ahead(work: Iterable[_Stage], depth: int) -> Iterable[_Stage]:
                if not recording:
                    return work
                return threads.enter_context(closing(Prefetcher(work, depth, heavy=lambda w: all_pictures or w.flow)))

            measured = ahead(map(partial(self._measure_flow, keep_picture=all_pictures), items), FLOW_LEAD)
            detected = ahead(map(self._detect, measured), DETECTION_LEAD)
            for analyzer in self._needed_analyzers():  # On a recording, the detector is loading meanwhile.
                analyzer.warm_up(live=False)
            results = map(self._advance, detected)
            yield from ahead(results, RESULT_LEAD) if all_pictures else results
        yield self._finish()

    def _measure_flow(self, item: Frame | Gap, keep_picture: bool) -> _Work:
        if isinstance(item, Gap):
            return _Work(item)
        frame = self.camera.as_seen(item)
        if not frame.has_picture or (not self._rate.due(frame.time) and frame.size == self._size):
            return _Work(frame if keep_picture else frame.without_picture())
        self._size = frame.size
        with self.stopwatch("motion"):
            return _Work(frame, self._flow_meter.measure(frame))

    def _detect(self, work: _Work) -> _Work:
        if isinstance(work.item, Gap) or not work.flow:
            return work
        shed = self._detection.sheds(work.item)
        return replace(work, people=self._detection.detect(work.item, work.flow.thumbnail), shed=shed)

    def _advance(self, work: _Work) -> FrameResult:
        self._latest = self._interpret(work)
        return self._latest

    def _interpret(self, work: _Work) -> FrameResult:
        item = work.item
        wall_clock = item.wall_clock and item.wall_clock.astimezone(self.camera.timezone)
        if not wall_clock and not self._latest.frame and any(rule.scheduled for rule in self.camera.rules):
            self._notes.append(
                "the recording does not say when it was made, so rules apply at all hours; see --recorded"
            )
        if isinstance(item, Gap):
            self._tracker.update(item.time, Detections.empty(), np.zeros((0, 0)))
            faults = fault_signal("offline", f"offline: {item.cause}") if item.cause else {}
            scene = Scene(item.time, self._latest.scene.size, (), faults, wall_clock)
            return self._apply_rules(
                FrameResult(self._latest.frame, scene, new_frame=False, bodies=self._latest.bodies)
            )
        self._notes += item.notes
        if work.flow:
            return self._apply_rules(self._analyse(item, work.flow, work, wall_clock))
        scene = replace(
            self._latest.scene, time=item.time, tracks=self._tracker.tracks(item.time), wall_clock=wall_clock
        )
        return self._repeat_latest(frame=item, scene=scene, new_frame=True)

    def _analyse(self, frame: Frame, flow: Flow, work: _Work, wall_clock: datetime | None) -> FrameResult:
        sightings = detected = None
        bodies = work.people.bodies if work.people else self._latest.bodies
        with self.stopwatch("tracking"):
            if self._latest.frame and self._latest.frame.size != frame.size:
                self._tracker.rescale(*np.divide(frame.size, self._latest.frame.size))
            self._tracker.shift(*np.multiply(flow.shift, frame.size))
            self._tracker.update_velocities(frame.time, partial(flow.velocity_in, size=frame.size))
            if people := work.people:
                sightings = self._tracker.update(frame.time, people.detections, people.embeddings, people.may_start)
                detected = [track for time, track in sightings if time == frame.time]
            tracks = self._tracker.tracks(frame.time)

        signals: dict[str, Signal] = {}
        tracked = TrackedFrame(frame, self.camera, flow, tracks, detected, bodies, signals)
        for analyzer in self._needed_analyzers():
            with self.stopwatch(analyzer.stage):
                signals |= analyzer.update(tracked)
        scene = Scene(frame.time, frame.size, tracks, signals, wall_clock)
        return FrameResult(frame, scene, shed=work.shed, sightings=sightings, bodies=bodies, flow=flow)

    def _apply_rules(self, result: FrameResult) -> FrameResult:
        ended = self._engine.update(result.scene)
        return replace(
            result,
            ended=ended,
            ongoing=self._engine.ongoing,
            unraised_starts=self._engine.unraised_starts,
            notes=self._take_notes(),
        )

    def _finish(self) -> FrameResult:
        for analyzer in self._needed_analyzers():
            analyzer.finish()
        ended = self._engine.finish()
        notes = self._take_notes()
        return self._repeat_latest(new_frame=False, ongoing=(), ended=ended, unraised_starts=(), notes=notes)

    def _repeat_latest(self, **changes: object) -> FrameResult:
        """Gives the latest result without what must be reported only once."""
        stale = {"analysed": False, "ended": (), "notes": (), "shed": False, "sightings": None}
        return replace(self._latest, **stale | changes)  # type: ignore[arg-type]

    def _needed_analyzers(self) -> list[Analyzer]:
        needed = self.needed_signals
        return [analyzer for analyzer in self._analyzers if analyzer.provides & needed]

    def _take_notes(self) -> list[str]:
        notes = list(self._notes)
        self._notes.clear()
        return notes
