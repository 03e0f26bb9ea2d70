"""What can be told from the pictures alone: how they move, and where people are.

It needs nothing from the later stages, so on a recording it runs ahead of them on threads of its own.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.detections import Detections
from sitewatch.core.frame import Frame
from sitewatch.core.stopwatch import Stopwatch
from sitewatch.motion.methods import MethodName
from sitewatch.motion.sensor import MotionSensor, Reading
from sitewatch.pipeline.job import Job
from sitewatch.pipeline.pace import Pace

STILL = 6
"""Grey levels. While no patch of the picture has changed by more since the detector ran, its boxes stand."""
REFRESH_SECONDS = 10.0
"""The longest that they stand."""
EAGER_SECONDS = 0.25
"""For this long after someone enters an empty scene, the detector misses no chance, to confirm them soon."""


@dataclass(frozen=True)
class Found:
    people: Detections
    embeddings: np.ndarray
    """Zero for the faint boxes, which the tracker matches by overlap alone."""


@dataclass(frozen=True)
class Percept:
    frame: Frame
    reading: Reading | None = None
    """None on a frame that is not analysed."""
    found: Found | None = None
    """None where the tracker alone must say where people are."""


class Perception:
    def __init__(self, job: Job, method: MethodName, min_score: float, every: float, stopwatch: Stopwatch) -> None:
        """People are looked for at most once in `every` seconds."""
        self._job, self._min_score, self._timing = job, min_score, stopwatch
        self._sensor, self._detecting = MotionSensor(method), Pace(every)
        self._found, self._found_in = Found(Detections.empty(), np.zeros((0, 0))), np.zeros(0, np.uint8)
        self._found_size, self._found_at, self._eager_until = (0, 0), -np.inf, -np.inf

    def sense(self, frame: Frame) -> Percept:
        with self._timing("motion"):
            return Percept(frame, self._sensor.read(frame))

    def search(self, percept: Percept, hurry: bool = False) -> Percept:
        """Adds the people, when they are due. In a `hurry`, they are not."""
        frame, reading = percept.frame, percept.reading
        resized = frame.size != self._found_size
        if not reading or (hurry and not resized):
            return percept
        if not (self._detecting.due(frame.time) or frame.time < self._eager_until or resized):
            return percept
        stale = resized or frame.time - self._found_at > REFRESH_SECONDS
        if stale or cv2.absdiff(reading.patches, self._found_in).max() > STILL:
            self._found, self._found_in = self._find(frame), reading.patches
            self._found_size, self._found_at = frame.size, frame.time
        return Percept(frame, reading, self._found)

    def _find(self, frame: Frame) -> Found:
        with self._timing("colour conversion"):
            image = frame.image
        with self._timing("people"):
            people = self._job.models.people.detect(image, self._min_score)
        sure = people.scores >= self._job.threshold
        with self._timing("appearance"):
            rows = self._job.appearance.embed(image, people.boxes[sure])
        embeddings = np.zeros((len(people), rows.shape[1]), np.float32)
        embeddings[sure] = rows
        if sure.any() and not self._found.embeddings.any():
            self._eager_until = frame.time + EAGER_SECONDS
        return Found(people, embeddings)
