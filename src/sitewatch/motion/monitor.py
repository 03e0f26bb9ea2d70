"""Scores one camera's motion. It learns what is normal first if it must, and again when the view changes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.scene import Reading, Signal, Track
from sitewatch.core.timecode import timecode
from sitewatch.motion.features import MotionSample
from sitewatch.motion.model import MotionModel, TrainingBuffer
from sitewatch.motion.scorer import Scorer
from sitewatch.motion.settings import MotionSettings
from sitewatch.motion.view import same_view
from sitewatch.system.background import BackgroundJob

CROWDED = 0.2
"""When this share of the cells is moving, the scene may be hidden behind what moves."""


class MotionMonitor:
    def __init__(
        self,
        model: MotionModel | None,
        settings: MotionSettings,
        duration: float | None,
        note: Callable[[str], None],
        live: bool = False,
    ) -> None:
        """A short recording, of known `duration`, gives only its first third to learning."""
        self._settings = settings
        self._note = note
        self._live = live
        self._fitting = BackgroundJob[MotionModel](live)
        self._learning_seconds = min(settings.learning_seconds, max(2.0, (duration or np.inf) / 3))
        self._scorer = Scorer(model, settings, 0.0, live) if model else None
        self._given = self._scorer
        self._buffer = TrainingBuffer(settings, calibrated=False)
        self._buffer_start = 0.0
        self._strange_since: float | None = None
        self._ever_matched = False
        self._camera_moved = True
        """Whether there has been a cut or a turn since the view last matched."""

    @property
    def model(self) -> MotionModel | None:
        """The model in use, which is None while one is being learned."""
        return self._scorer.model if self._scorer else None

    def score(self, sample: MotionSample, size: Size, people: Sequence[Track], alert_from: float = np.inf) -> Signal:
        """The signal has no reading while normal is being learned. `alert_from` is a rule's own threshold."""
        given = self._given
        if given and self._scorer is not given and same_view(sample.view, given.model.view):
            self._note(f"from {timecode(sample.time)} the view is that of {given.model.name} again")
            self._scorer = given
        if not (scorer := self._scorer):
            self._learn(sample)
            return Signal()
        if self._shows(scorer.model.view, sample):
            self._strange_since = None
            self._ever_matched = True
            return Signal(scorer.score(sample, size, people, alert_from), scorer.model.threshold)

        self._strange_since = sample.time if self._strange_since is None else self._strange_since
        if sample.time - self._strange_since >= self._settings.changed_view_seconds:
            if scorer.model.calibrated and not self._ever_matched:
                self._note(f"{scorer.model.name} was calibrated on another camera's view; learning this one instead")
            else:
                self._note(f"the view changed at {timecode(self._strange_since)}; learning its normal motion")
            self._scorer = self._strange_since = None
            self._ever_matched = True
            self._start_learning(sample.time)
        return Signal((Reading(0.0),), scorer.model.threshold)

    def _shows(self, view: np.ndarray, sample: MotionSample) -> bool:
        """A crowd can hide the scene, but it is the same view while the camera has not moved."""
        if same_view(sample.view, view):
            self._camera_moved = False
            return True
        self._camera_moved |= sample.features is None or sample.camera_moved
        return not self._camera_moved and sample.features is not None and sample.features.any(2).mean() >= CROWDED

    def _start_learning(self, time: float) -> None:
        self._buffer = TrainingBuffer(self._settings, calibrated=False)
        self._buffer_start = time
        self._fitting = BackgroundJob(self._live)

    def _learn(self, sample: MotionSample) -> None:
        buffer = self._buffer
        if buffer.view is not None and not same_view(sample.view, buffer.view):
            self._start_learning(sample.time)
        elif sample.time - self._buffer_start >= self._learning_seconds and len(buffer) >= 3:
            stretch = f"{timecode(self._buffer_start)} to {timecode(self._buffer_start + self._learning_seconds)}"
            if self._fitting.idle:
                self._fitting.start(partial(buffer.model, stretch))
            if model := self._fitting.take():
                self._note(f"normal motion was learned from {stretch}, so nothing in that stretch is a motion alert")
                self._scorer = Scorer(model, self._settings, sample.time, self._live)
        elif not len(buffer) and sample.features is None and sample.time - self._buffer_start > 1:
            self._start_learning(sample.time)
        else:
            buffer.add(sample)
