"""Scores frames against one model of normal, and lets that model follow slow change."""

import copy
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.scene import Reading, Track
from sitewatch.motion import regions
from sitewatch.motion.features import MotionSample
from sitewatch.motion.model import MotionModel, compact
from sitewatch.motion.normal import FrameScore, Normal, top_mean
from sitewatch.motion.settings import MotionSettings


class Scorer:
    def __init__(self, model: MotionModel, settings: MotionSettings, time: float) -> None:
        self.model = replace(model, reservoir=copy.deepcopy(model.reservoir))
        """The model as it now stands. The one that was given is left as it was."""
        self._settings = settings
        self._frame_score = FrameScore(settings)
        self._rng = np.random.default_rng(0)
        self._quarantined: deque[MotionSample] = deque()
        self._fitted_at = self._time = time
        self._incident_at = -np.inf

    def score(
        self, sample: MotionSample, size: Size, people: Sequence[Track], alert_from: float
    ) -> tuple[Reading, ...]:
        """The first reading is the frame's. A second is of another place that is over the threshold too."""
        if sample.features is None:
            return (Reading(0.0),)
        normal = self.model.normal
        distances = normal.distances(sample, self._settings, self.model.calibrated)
        score = round(self._frame_score(distances, sample.time), 4)
        self._adapt(sample, unusual=score >= self.model.threshold)
        threshold = min(self.model.threshold, alert_from)
        if score < threshold / 2:  # It is located early, so that a lower threshold can be replayed.
            return (Reading(score),)

        def located(score: float, distances: np.ndarray) -> Reading:
            reading = regions.locate(score, threshold, distances, sample, size, people, self._settings)
            return replace(reading, reason=regions.reason(distances, sample, normal, self._settings))

        first = located(score, distances)
        if first.box and first.label == "local":
            elsewhere = regions.away_from(first.box, distances, size)
            if (second_score := round(top_mean(elsewhere, self._settings), 4)) >= threshold:
                return first, replace(located(second_score, elsewhere), label="local")
        return (first,)

    def _adapt(self, sample: MotionSample, unusual: bool) -> None:
        settings = self._settings
        model = self.model
        time = sample.time
        view = model.view + (sample.view - model.view) * min(time - self._time, 1) / settings.view_lag
        self.model = replace(model, view=view)
        self._time = time
        if unusual:
            self._incident_at = time
            self._quarantined.clear()
        if time - self._incident_at < settings.quarantine_seconds:
            return
        self._quarantined.append(compact(sample))
        while time - self._quarantined[0].time > settings.quarantine_seconds:
            model.reservoir.add(self._quarantined.popleft(), settings, self._rng, settings.horizon)
        if time - self._fitted_at >= settings.refit_seconds:
            self.model = replace(self.model, normal=Normal.fit(model.reservoir, settings))
            self._fitted_at = time
