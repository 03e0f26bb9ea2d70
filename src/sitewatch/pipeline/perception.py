"""What can be told from the pictures alone: how they move, and where people are.

It needs nothing from the later stages, so on a recording it runs ahead of them on threads of its own.
"""

from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import as_boxes
from sitewatch.core.detections import Detections
from sitewatch.core.frame import Frame
from sitewatch.core.stopwatch import Stopwatch
from sitewatch.detect.sheets import Layout
from sitewatch.motion.methods import MethodName
from sitewatch.motion.sensor import MotionSensor, Reading
from sitewatch.pipeline.focus import Focus
from sitewatch.pipeline.job import Job

REFRESH_SECONDS = 10.0
"""The whole picture is searched at least this often."""
PASSED_UP = 5
"""The first chances to search only a sheet. Loading the network for one costs as much as they would save."""
EAGER_SECONDS = 0.45
"""For this long after someone enters an empty scene, the detector misses no chance, to confirm them soon."""


@dataclass(frozen=True)
class Found:
    people: Detections
    embeddings: np.ndarray
    """Zero for the faint boxes, which the tracker matches by overlap alone."""
    credible: np.ndarray
    """Per box, whether it may start a track."""
    bodies: np.ndarray
    """The box of everyone who may be there, however faint, also in the parts that were not searched this time."""


@dataclass(frozen=True)
class Percept:
    frame: Frame
    reading: Reading | None = None
    """None on a frame that is not analysed."""
    found: Found | None = None
    """None where the tracker alone must say where people are."""


class Perception:
    def __init__(self, job: Job, method: MethodName, min_score: float, every: float, stopwatch: Stopwatch) -> None:
        """People are looked for as seldom as leaves no gap over `every` seconds."""
        self._job, self._min_score, self._every, self._timing = job, min_score, every, stopwatch
        self._sensor = MotionSensor(method)
        self._found: Found | None = None
        self._focus: Focus | None = None
        self._offered_at = self._searched_at = self._swept_at = self._eager_until = -np.inf
        self._fitted, self._resting = 0, False

    def sense(self, frame: Frame) -> Percept:
        with self._timing("motion"):
            return Percept(frame, self._sensor.read(frame))

    def search(self, percept: Percept, hurry: bool = False) -> Percept:
        """Adds the people, when they are due. In a `hurry`, they are not."""
        frame, reading, focus = percept.frame, percept.reading, self._focus
        if not reading:
            return percept
        next_time, self._offered_at = 2 * frame.time - self._offered_at, frame.time
        due = next_time - self._searched_at > self._every + 1e-4 or frame.time < self._eager_until
        if not focus or focus.size != frame.size:
            focus = self._focus = Focus(reading.patches, frame.size, self._job.threshold)
        elif hurry or not (due or (self._resting and not focus.settled(reading.patches))):
            return percept
        self._searched_at = frame.time
        stale = frame.time - self._swept_at > REFRESH_SECONDS
        self._resting = not stale and focus.settled(reading.patches)
        if not self._resting:
            layout = None if stale else self._lay_out(frame, reading.patches, focus)
            self._found = self._find(frame, reading.patches, focus, layout)
        return Percept(frame, reading, self._found)

    def _lay_out(self, frame: Frame, patches: np.ndarray, focus: Focus) -> Layout | None:
        with self._timing("people"):
            sheets = self._job.models.people.sheets
            layout = sheets.lay_out(focus.windows(patches), frame.size) if sheets else None
        self._fitted += layout is not None
        return layout if self._fitted > PASSED_UP else None

    def _find(self, frame: Frame, patches: np.ndarray, focus: Focus, layout: Layout | None) -> Found:
        model = self._job.models.people
        with self._timing("colour conversion"):
            image = frame.picture()
        with self._timing("people"):
            if model.sheets and layout:
                people, windows = model.sheets.search(image, layout, self._min_score), layout.windows
            else:
                people, windows = model.detect(image, self._min_score), as_boxes([0, 0, *frame.size])
                self._swept_at = frame.time
            credible = focus.note(frame.time, patches, windows, people)
        sure = people.scores >= self._job.threshold
        with self._timing("appearance"):
            rows = self._job.appearance.embed(image, people.boxes[sure])
        embeddings = np.zeros((len(people), rows.shape[1]), np.float32)
        embeddings[sure] = rows
        if sure.any() and not (self._found and self._found.embeddings.any()):
            self._eager_until = frame.time + EAGER_SECONDS
        return Found(people, embeddings, credible, focus.bodies)
