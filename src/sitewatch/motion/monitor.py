"""Scores one camera's motion, learning what is normal first if it must, and again when the view changes."""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.scene import Reading, Signal, Track
from sitewatch.core.timecode import timecode
from sitewatch.motion import regions
from sitewatch.motion.features import MotionSample
from sitewatch.motion.model import ENOUGH_CHOSEN, ENOUGH_UNCHOSEN, MotionModel, TrainingBuffer
from sitewatch.motion.normal import FrameScore, Normal
from sitewatch.motion.settings import MotionSettings
from sitewatch.motion.view import same_view


class _Scorer:
    """A model in use. It follows slow change without altering the model that it was given."""

    def __init__(self, model: MotionModel, settings: MotionSettings, time: float, enough: int) -> None:
        self.model = model
        self.view = model.view
        self._enough = enough
        self._settings = settings
        self._normal = model.normal
        self._reservoir = copy.deepcopy(model.reservoir)
        self._frame_score = FrameScore(self._settings)
        self._rng = np.random.default_rng(0)
        self._waiting: deque[tuple[float, np.ndarray]] = deque()
        self._fitted_at = self._time = time
        self._incident_at = -np.inf

    def score(
        self, sample: MotionSample, size: Size, people: Sequence[Track], heights: np.ndarray, alert_from: float
    ) -> Reading:
        if sample.features is None or sample.velocity is None:
            return Reading(0.0)
        relative = self._settings.relative
        walking = self._normal.walking_speeds(heights, self._enough)
        distances = self._normal.distances(sample.features, self._settings, walking)
        reading = Reading(round(self._frame_score(distances, sample.time), 4))
        assert reading.score is not None
        self._adapt(sample, sample.features, reading.score >= self.model.threshold)
        threshold = min(self.model.threshold, alert_from)
        if reading.score < threshold / 2:  # It is located early, so that a lower threshold can be replayed.
            return reading
        reading = regions.located(reading, threshold, distances, sample.velocity, size, people, relative)
        return replace(reading, reason=regions.reason(distances, sample.features, self._normal, relative))

    def _adapt(self, sample: MotionSample, features: np.ndarray, unusual: bool) -> None:
        time = sample.time
        self.view = self.view + (sample.view - self.view) * min(time - self._time, 1) / self._settings.view_lag
        self._time = time
        if unusual:
            self._incident_at = time
            self._waiting.clear()
        if time - self._incident_at < self._settings.quarantine_seconds:
            return
        self._waiting.append((time, features))
        while time - self._waiting[0][0] > self._settings.quarantine_seconds:
            self._reservoir.add(self._waiting.popleft()[1], self._settings, self._rng, self._settings.horizon)
        if time - self._fitted_at >= self._settings.refit_seconds:
            self._normal = Normal.fit(self._reservoir, self._settings)
            self._fitted_at = time


class MotionMonitor:
    def __init__(
        self, model: MotionModel | None, settings: MotionSettings, duration: float | None, note: Callable[[str], None]
    ) -> None:
        """A short recording, of known `duration`, gives only its first third to learning."""
        self._settings = settings
        self._note = note
        self._learning_seconds = min(settings.learning_seconds, max(2.0, (duration or np.inf) / 3))
        self._calibrated = self._scorer = _Scorer(model, settings, 0.0, ENOUGH_CHOSEN) if model else None
        self._buffer = TrainingBuffer(settings)
        self._buffer_start = 0.0
        self._strange_since: float | None = None
        self._ever_matched = False

    @property
    def learning(self) -> bool:
        return self._scorer is None

    @property
    def threshold(self) -> float:
        return self._scorer.model.threshold if self._scorer else np.inf

    def score(
        self, sample: MotionSample, size: Size, people: Sequence[Track], bodies: np.ndarray, alert_from: float = np.inf
    ) -> Signal:
        """`bodies` are the boxes of all who may be there, and give the scale. `alert_from` is a rule's threshold."""
        home = self._calibrated
        heights = regions.heights_by_cell(bodies, size)
        if home and self._scorer is not home and same_view(sample.view, home.view):
            self._note(f"from {timecode(sample.time)} the view is that of {home.model.name} again")
            self._scorer = home
        if self._scorer is None:
            self._learn(sample, heights)
            return Signal()
        if same_view(sample.view, self._scorer.view):
            self._strange_since = None
            self._ever_matched = True
            return Signal((self._scorer.score(sample, size, people, heights, alert_from),), self.threshold)

        threshold = self._scorer.model.threshold
        self._strange_since = sample.time if self._strange_since is None else self._strange_since
        if sample.time - self._strange_since >= self._settings.changed_view_seconds:
            if home and not self._ever_matched:
                self._note(f"{home.model.name} was calibrated on another camera's view; learning this one instead")
            else:
                self._note(f"the view changed at {timecode(self._strange_since)}; learning its normal motion")
            self._scorer = self._strange_since = None
            self._buffer = TrainingBuffer(self._settings)
            self._buffer_start = sample.time
            self._ever_matched = True
        return Signal((Reading(0.0),), threshold)

    def _learn(self, sample: MotionSample, heights: np.ndarray) -> None:
        buffer = self._buffer
        if buffer.view is not None and not same_view(sample.view, buffer.view):
            self._buffer = TrainingBuffer(self._settings)
            self._buffer_start = sample.time
        elif sample.time - self._buffer_start >= self._learning_seconds and len(buffer) >= 3:
            stretch = f"{timecode(self._buffer_start)} to {timecode(self._buffer_start + self._learning_seconds)}"
            self._note(f"normal motion was learned from {stretch}, so nothing in that stretch is a motion alert")
            model = buffer.model(stretch)
            model = replace(model, threshold=round(self._settings.uncalibrated_margin * model.threshold, 4))
            self._scorer = _Scorer(model, self._settings, sample.time, ENOUGH_UNCHOSEN)
        else:
            if not len(buffer) and sample.features is None and sample.time - self._buffer_start > 1:
                self._buffer_start = sample.time
            buffer.add(sample, heights)
