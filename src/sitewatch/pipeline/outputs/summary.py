"""What a run amounted to, in bounded memory, and `run.json`, which says how it was made."""

import json
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

from sitewatch.core.event import Event
from sitewatch.core.files import write_whole
from sitewatch.pipeline.analysis import Result
from sitewatch.pipeline.watcher import Watcher

SUMMARY_FILE = "run.json"
SUMMARY_VERSION = 1
TIMELINE_BINS = 1024


class Timeline:
    """The highest motion score against its threshold in each stretch of time. The stretches double as they run out."""

    def __init__(self) -> None:
        self.step = 0.125
        self.peaks = np.full(TIMELINE_BINS, np.nan)

    def add(self, seconds: float, value: float) -> None:
        while seconds >= self.step * TIMELINE_BINS:
            self.peaks = np.append(np.fmax(self.peaks[::2], self.peaks[1::2]), np.full(TIMELINE_BINS // 2, np.nan))
            self.step *= 2
        index = int(seconds / self.step)
        self.peaks[index] = np.fmax(self.peaks[index], value)


class Summary:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._began = watcher, time.perf_counter()
        self.source = watcher.reader.source
        self.events: list[Event] = []
        self.notes: list[str] = []
        self.timeline = Timeline()
        self.size = (0, 0)
        self.frames, self.seconds, self.motion_seconds, self.elapsed = 0, 0.0, 0.0, 0.0
        self.complete = False
        self.fault: str | None = None
        # Ids count up from 1, so a bit for each is the most compact set.
        self._tracked = self._judged = 0

    @property
    def people(self) -> int:
        return self._tracked.bit_count()

    @property
    def not_judged(self) -> int:
        """How many people were never large enough to judge."""
        return 0 if self._watcher.job.models.behaviours.whole_frame else (self._tracked & ~self._judged).bit_count()

    def add(self, result: Result) -> None:
        frame = result.frame
        if result.motion:
            self.timeline.add(frame.time, result.motion.score / result.motion.threshold)
            self.motion_seconds += frame.time - self.seconds
        if not self.frames:  # The networks are compiled on the first frame, and that is start-up.
            self._began = time.perf_counter()
        self.frames, self.seconds, self.size = frame.index + 1, frame.time, frame.size
        self.elapsed = time.perf_counter() - self._began
        self.events += result.events
        self.notes += result.notes
        for person in result.people:
            self._tracked |= 1 << person.id
        for look in result.looks:
            self._judged |= bool(look.scores) << look.track_id

    def write(self, folder: Path) -> None:
        watcher, job = self._watcher, self._watcher.job
        facts = {
            "version": SUMMARY_VERSION,
            "sitewatch": version("sitewatch"),
            "source": self.source.shown,
            "complete": self.complete,
            "fault": self.fault,
            "notes": self.notes,
            "size": self.size,
            "frames": self.frames,
            "dropped_frames": watcher.reader.dropped,
            "seconds": round(self.seconds, 3),
            "motion_seconds": round(self.motion_seconds, 3),
            "elapsed_seconds": round(self.elapsed, 3),
            "stage_seconds": {stage: round(taken, 3) for stage, taken in dict(watcher.stopwatch.seconds).items()},
            "people": self.people,
            "people_not_judged": self.not_judged,
            "recorded": watcher.recorded and watcher.recorded.astimezone(job.settings.timezone).isoformat(),
            "models": job.hashes,
            "thresholds": {name: job.models.behaviours.thresholds[name] for name in job.models.behaviours.behaviours},
            "zones": watcher.camera.zones,
            "rules": [rule.model_dump(mode="json", exclude_defaults=True) for rule in watcher.rules],
        }
        write_whole(folder / SUMMARY_FILE, json.dumps(facts, indent=2) + "\n")
