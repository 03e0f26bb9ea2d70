"""Scores one camera's motion, learning what is normal first if it must, and again when the view changes."""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.event import clock
from sitewatch.core.observations import MotionScore, Track
from sitewatch.motion import regions
from sitewatch.motion.methods import METHODS, MethodName
from sitewatch.motion.model import ENOUGH_CHOSEN, ENOUGH_UNCHOSEN, Lesson, MotionModel
from sitewatch.motion.normal import FrameScore, Normal
from sitewatch.motion.sensor import Reading
from sitewatch.motion.view import same_view

LEARNING_SECONDS = 10.0
UNCHOSEN_MARGIN = 1.2
"""On the threshold of a model whose footage nobody chose as typical."""
CHANGED_VIEW_SECONDS = 2.0
"""A view that differs for less is a passing obstruction."""
QUARANTINE_SECONDS = 3.0
"""Nothing this near to an incident is learned as normal."""
REFIT_SECONDS = 60.0
HORIZON = 3000
"""Each cell remembers about this many of its latest movements: five minutes of constant traffic."""
VIEW_SECONDS = 120.0
"""The remembered view follows the real one with this lag, as through dusk."""


class _Scorer:
    """A model in use. It follows slow change without altering the model that it was given."""

    def __init__(self, model: MotionModel, time: float, enough: int) -> None:
        self.model, self.view, self._enough = model, model.view, enough
        self._method, self._normal, self._memory = (METHODS[model.method], model.normal, copy.deepcopy(model.memory))
        self._frame_score, self._rng = FrameScore(self._method), np.random.default_rng(0)
        self._waiting: deque[tuple[float, np.ndarray]] = deque()
        self._fitted_at = self._time = time
        self._incident_at = -np.inf

    def score(self, reading: Reading, size: Size, people: Sequence[Track], heights: np.ndarray) -> MotionScore:
        features, velocity = reading.features, reading.flow.velocity
        if features is None or velocity is None:
            return MotionScore(0.0, self.model.threshold)
        distances = self._normal.distances(features, self._method, self._normal.walking_speeds(heights, self._enough))
        score = MotionScore(round(self._frame_score(distances, reading.time), 4), self.model.threshold)
        if score.score >= score.threshold / 2:  # Located a little early, so that a lower threshold can be replayed.
            score = regions.located(score, distances, velocity, size, people, self._method.relative)
            score = replace(score, reason=regions.reason(distances, features, self._normal, self._method.relative))
        self._follow(reading, features, score.score >= score.threshold)
        return score

    def _follow(self, reading: Reading, features: np.ndarray, unusual: bool) -> None:
        time = reading.time
        self.view = self.view + (reading.view - self.view) * min(time - self._time, 1) / VIEW_SECONDS
        self._time = time
        if unusual:
            self._incident_at = time
            self._waiting.clear()
        if time - self._incident_at < QUARANTINE_SECONDS:
            return
        self._waiting.append((time, features))
        while time - self._waiting[0][0] > QUARANTINE_SECONDS:
            self._memory.add(self._waiting.popleft()[1], self._method, self._rng, HORIZON)
        if time - self._fitted_at >= REFIT_SECONDS:
            self._normal, self._fitted_at = Normal.fit(self._memory, self._method), time


class MotionMonitor:
    def __init__(
        self, model: MotionModel | None, method: MethodName, duration: float | None, note: Callable[[str], None]
    ) -> None:
        """A short recording, of known `duration`, gives only its first third to learning."""
        self._method, self._note = method, note
        self._learning_seconds = min(LEARNING_SECONDS, max(2.0, duration / 3)) if duration else LEARNING_SECONDS
        self._calibrated = self._scorer = _Scorer(model, 0.0, ENOUGH_CHOSEN) if model else None
        self._lesson, self._lesson_start = Lesson(method), 0.0
        self._strange_since: float | None = None
        self._ever_matched = False

    @property
    def learning(self) -> bool:
        return self._scorer is None

    def score(self, reading: Reading, size: Size, people: Sequence[Track], bodies: np.ndarray) -> MotionScore | None:
        """None while learning. `bodies` are the boxes of all who may be there, tracked or not, and give the scale."""
        home, heights = self._calibrated, regions.heights_by_cell(bodies, size)
        if home and self._scorer is not home and same_view(reading.view, home.view):
            self._note(f"from {clock(reading.time)} the view is that of {home.model.name} again")
            self._scorer = home
        if self._scorer is None:
            self._learn(reading, heights)
            return None
        if same_view(reading.view, self._scorer.view):
            self._strange_since, self._ever_matched = None, True
            return self._scorer.score(reading, size, people, heights)

        threshold = self._scorer.model.threshold
        self._strange_since = reading.time if self._strange_since is None else self._strange_since
        if reading.time - self._strange_since >= CHANGED_VIEW_SECONDS:
            if home and not self._ever_matched:
                self._note(f"{home.model.name} was calibrated on another camera's view; learning this one instead")
            else:
                self._note(f"the view changed at {clock(self._strange_since)}; learning its normal motion")
            self._scorer = self._strange_since = None
            self._lesson, self._lesson_start, self._ever_matched = Lesson(self._method), reading.time, True
        return MotionScore(0.0, threshold)

    def _learn(self, reading: Reading, heights: np.ndarray) -> None:
        lesson = self._lesson
        if lesson.view is not None and not same_view(reading.view, lesson.view):
            self._lesson, self._lesson_start = Lesson(self._method), reading.time
        elif reading.time - self._lesson_start >= self._learning_seconds and len(lesson) >= 3:
            stretch = f"{clock(self._lesson_start)} to {clock(self._lesson_start + self._learning_seconds)}"
            self._note(f"normal motion was learned from {stretch}, so nothing in that stretch is a motion alert")
            model = lesson.model(stretch)
            model = replace(model, threshold=round(UNCHOSEN_MARGIN * model.threshold, 4))
            self._scorer = _Scorer(model, reading.time, ENOUGH_UNCHOSEN)
        else:
            if not len(lesson) and reading.features is None and reading.time - self._lesson_start > 1:
                self._lesson_start = reading.time
            lesson.add(reading, heights)
