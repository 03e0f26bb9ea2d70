"""What can be told from the pictures alone: how they move, and where people are.

It needs nothing from the later stages, so on a recording it runs ahead of them on threads of its own.
"""

from dataclasses import dataclass, replace

import numpy as np

from sitewatch.core.detections import Detections
from sitewatch.core.frame import Frame
from sitewatch.core.stopwatch import Stopwatch
from sitewatch.detect.sheets import Layout
from sitewatch.motion.methods import MethodName
from sitewatch.motion.sensor import MotionSensor, Reading
from sitewatch.pipeline.focus import Focus
from sitewatch.pipeline.job import Job
from sitewatch.pipeline.pace import Pace

REFRESH_SECONDS = 10.0
"""The whole picture is searched at least this often."""
EAGER_SECONDS = 0.25
"""For this long after someone enters an empty scene, the detector misses no chance, to confirm them soon."""


@dataclass(frozen=True)
class Found:
    people: Detections
    embeddings: np.ndarray
    """Zero for the faint boxes, which the tracker matches by overlap alone."""
    lively: np.ndarray | bool = True


@dataclass(frozen=True)
class Percept:
    frame: Frame
    reading: Reading | None = None
    """None on a frame that is not analysed."""
    found: Found | None = None
    """None where the tracker alone must say where people are."""


class Perception:
    def __init__(self, job: Job, method: MethodName, min_score: float, every: float, stopwatch: Stopwatch) -> None:
        """The whole picture is searched at most once in `every` seconds. Small parts of it are on every frame."""
        self._job, self._min_score, self._timing = job, min_score, stopwatch
        self._sensor, self._sweeping = MotionSensor(method), Pace(every)
        self._found = Found(Detections.empty(), np.zeros((0, 0)))
        self._focus: Focus | None = None
        self._swept_at = self._eager_until = -np.inf

    def sense(self, frame: Frame) -> Percept:
        with self._timing("motion"):
            return Percept(frame, self._sensor.read(frame))

    def search(self, percept: Percept, hurry: bool = False) -> Percept:
        """Adds the people, when they are due. In a `hurry`, they are not."""
        frame, reading = percept.frame, percept.reading
        if not reading:
            return percept
        if not self._focus or self._focus.size != frame.size:
            self._focus, self._swept_at = Focus(reading.patches, frame.size, self._job.threshold), -np.inf
        elif hurry:
            return percept
        focus, layout = self._focus, None
        stale = frame.time - self._swept_at > REFRESH_SECONDS
        if not stale and focus.settled(reading.patches):
            return Percept(frame, reading, self._found)
        if not stale and len(windows := focus.windows(reading.patches)):
            layout = self._job.models.people.sheets.lay_out(windows, frame.size)
        if layout:
            self._sweeping.restart(frame.time)
        elif self._sweeping.due(frame.time) or stale or frame.time < self._eager_until:
            self._swept_at = frame.time
        else:
            return percept
        self._found = self._find(frame, layout)
        lively = focus.note(frame.time, reading.patches, layout.windows if layout else None, self._found.people)
        self._found = replace(self._found, lively=lively)
        return Percept(frame, reading, self._found)

    def _find(self, frame: Frame, layout: Layout | None) -> Found:
        model, least = self._job.models.people, self._min_score
        with self._timing("colour conversion"):
            image = frame.image
        with self._timing("people"):
            people = model.sheets.search(image, layout, least) if layout else model.detect(image, least)
        sure = people.scores >= self._job.threshold
        with self._timing("appearance"):
            rows = self._job.appearance.embed(image, people.boxes[sure])
        embeddings = np.zeros((len(people), rows.shape[1]), np.float32)
        embeddings[sure] = rows
        if sure.any() and not self._found.embeddings.any():
            self._eager_until = frame.time + EAGER_SECONDS
        return Found(people, embeddings)
