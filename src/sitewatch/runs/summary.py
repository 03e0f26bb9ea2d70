"""What a run amounted to, in bounded memory, and `run.json`, which says how it was made."""

import json
import time
from collections import Counter, deque
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.result import FrameResult
from sitewatch.core.scene import Scene
from sitewatch.events.event import Event
from sitewatch.events.totals import Tally, hour_of
from sitewatch.files.atomic import write_whole
from sitewatch.video.reader import Reader

SUMMARY_FILE = "run.json"
SUMMARY_VERSION = 2
HISTORY_BINS = 1024
MAX_EVENTS = 2000
"""The report and the terminal list this many of the latest. The event files have them all."""
MAX_NOTES = 200
FORGET_SECONDS = 60.0
"""No track comes back after so long."""


class PeakHistory:
    """The highest value in each stretch of time. The stretches double as they run out."""

    def __init__(self) -> None:
        self.step = 0.125
        self.peaks = np.full(HISTORY_BINS, np.nan)

    def add(self, seconds: float, value: float) -> None:
        while seconds >= self.step * HISTORY_BINS:
            self.peaks = np.append(np.fmax(self.peaks[::2], self.peaks[1::2]), np.full(HISTORY_BINS // 2, np.nan))
            self.step *= 2
        index = int(seconds / self.step)
        self.peaks[index] = np.fmax(self.peaks[index], value)


class DistinctIds:
    """Counts track ids, and remembers only those that may still come again."""

    def __init__(self) -> None:
        self.count = 0
        self._last_seen: dict[int, float] = {}

    def add(self, track_id: int, time: float) -> None:
        if track_id not in self._last_seen:
            self.count += 1
            self._last_seen = {key: at for key, at in self._last_seen.items() if time - at < FORGET_SECONDS}
        self._last_seen[track_id] = time

    def keep(self, track_id: int, time: float) -> None:
        if track_id in self._last_seen:
            self._last_seen[track_id] = time


class Summary:
    def __init__(self, reader: Reader, pipeline: CameraPipeline) -> None:
        self.source = reader.source
        self.camera = reader.source.camera or reader.source.name
        self.recorded = reader.recorded and reader.recorded.astimezone(pipeline.camera.timezone)
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self.event_count = 0
        self.totals: Counter[tuple[datetime | int, Tally]] = Counter()
        """By local hour, or on a recording with no date, by the number of the hour from 0."""
        self.notes: deque[str] = deque(maxlen=MAX_NOTES)
        self.motion_history = PeakHistory()
        """The motion score against its threshold."""
        self.size = (0, 0)
        self.frames = 0
        self.seconds = self.motion_seconds = self.elapsed = 0.0
        self.complete = False
        self.fault: str | None = None
        self._reader = reader
        self._pipeline = pipeline
        self._began = time.perf_counter()
        self._stages_before = dict(pipeline.stopwatch.seconds)
        self._tracked = DistinctIds()
        self._judged = DistinctIds()

    @property
    def people(self) -> int:
        return self._tracked.count

    @property
    def not_judged(self) -> int:
        """How many people never showed enough to be judged, on a camera whose rules ask for that."""
        model = self._pipeline.models.behaviours
        asked = self._pipeline.needed_signals.intersection(self._pipeline.scored_of_people)
        judging = asked.difference(model.behaviours) if model.whole_frame else asked
        return self.people - self._judged.count if judging else 0

    @property
    def scores_motion(self) -> bool:
        return "motion" in self._pipeline.needed_signals

    def add_frame(self, result: FrameResult) -> None:
        scene = result.scene
        if result.new_frame and result.frame:
            if not self.frames:  # The networks are compiled on the first frame, and that is start-up.
                self._began = time.perf_counter()
            self.frames = result.frame.index + 1
            self.size = scene.size
            if motion := result.motion:
                self.motion_history.add(scene.time, (motion.score or 0) / scene.signal("motion").threshold)
                self.motion_seconds += scene.time - self.seconds
        self.seconds = scene.time
        self.elapsed = time.perf_counter() - self._began
        self.notes.extend(result.notes)
        for track in scene.tracks:
            self._tracked.add(track.id, scene.time)
            self._judged.keep(track.id, scene.time)
        for each in result.classifications:
            if each.scores:
                self._judged.add(each.track_id, scene.time)

    def add_event(self, event: Event, scene: Scene) -> None:
        self.events.append(event)
        self.event_count += 1
        if self._pipeline.is_counted(event):
            zone = self._pipeline.camera.timezone
            hour = hour_of(scene.utc_at(event.start), zone) if scene.wall_clock else int(event.start // 3600)
            self.totals[hour, Tally.of("", event.kind, event.rule_id, event.details)] += 1

    def write(self, folder: Path) -> None:
        pipeline = self._pipeline
        camera = pipeline.camera
        behaviours = pipeline.models.behaviours
        facts = {
            "version": SUMMARY_VERSION,
            "sitewatch": version("sitewatch"),
            "source": self.source.shown,
            "complete": self.complete,
            "fault": self.fault,
            "notes": list(self.notes),
            "size": self.size,
            "frames": self.frames,
            "dropped_frames": self._reader.dropped,
            "seconds": round(self.seconds, 3),
            "motion_seconds": round(self.motion_seconds, 3),
            "elapsed_seconds": round(self.elapsed, 3),
            "stage_seconds": {
                stage: round(taken - self._stages_before.get(stage, 0), 3)
                for stage, taken in dict(pipeline.stopwatch.seconds).items()
            },
            "people": self.people,
            "people_not_judged": self.not_judged,
            "camera": self.camera,
            "recorded": self.recorded and self.recorded.isoformat(),
            "timezone_assumed": bool(self._reader.recorded and not self._reader.recorded.tzinfo),
            "models": pipeline.models.hashes,
            "thresholds": {name: behaviours.thresholds[name] for name in behaviours.behaviours},
            "zones": camera.zones,
            "lines": camera.lines,
            "ignore": camera.ignore,
            "rules": [rule.model_dump(mode="json", exclude_defaults=True) for rule in camera.rules],
            "settings": asdict(pipeline.settings),
        }
        write_whole(folder / SUMMARY_FILE, json.dumps(facts, indent=2) + "\n")
