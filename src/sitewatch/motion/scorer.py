"""Scores frames against one model of normal, and lets that model follow slow change."""

import copy
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.scene import Reading, Track
from sitewatch.motion import regions
from sitewatch.motion.features import MotionSample
from sitewatch.motion.model import MotionModel, compact
from sitewatch.motion.normal import FrameScore, Normal, top_mean
from sitewatch.motion.settings import MotionSettings
from sitewatch.system.background import BackgroundJob


class Scorer:
    def __init__(self, model: MotionModel, settings: MotionSettings, time: float, live: bool = False) -> None:
        self.model = replace(model, reservoir=copy.deepcopy(model.reservoir))
        """The model as it now stands. The one that was given is left as it was."""
        self._settings = settings
        self._frame_score = FrameScore(settings)
        self._rng = np.random.default_rng(0)
        self._quarantined: deque[MotionSample] = deque()
        self._scopes: deque[tuple[float, bool]] = deque()
        self._fitted_at = self._time = time
        self._incident_at = -np.inf
        self._fitting = BackgroundJob[Normal](live)

    def score(
        self, sample: MotionSample, size: Size, people: Sequence[Track], alert_from: float
    ) -> tuple[Reading, ...]:
        """The first reading is the frame's. A second is of another place that is over the threshold too."""
        if sample.features is None:
            return (Reading(0.0),)
        settings = self._settings
        normal = self.model.normal
        distances = normal.distances(sample, settings, self.model.calibrated)
        score = round(self._frame_score(distances, sample.time), 4)
        self._adapt(sample, unusual=score >= self.model.threshold)
        threshold = min(self.model.threshold, alert_from)
        if score < threshold / 2:  # It is located early, so that a lower threshold can be replayed.
            return (Reading(score),)

        if not (location := regions.locate(threshold, distances, sample, size, people, settings)):
            return (Reading(score),)
        is_global = self._mostly_widespread(location.widespread, sample.time)
        readings = [location.reading(score, is_global, regions.reason(distances, sample, normal, settings))]

        elsewhere = regions.away_from(location.strongest, distances, size)
        second_score = round(top_mean(elsewhere, settings), 4)
        if is_global or second_score < threshold:
            return tuple(readings)
        if second := regions.locate(threshold, elsewhere, sample, size, people, settings):
            readings.append(second.reading(second_score, False, regions.reason(elsewhere, sample, normal, settings)))
        return tuple(readings)

    def _mostly_widespread(self, widespread: bool, time: float) -> bool:
        """The scope is smoothed as the score is, so that one odd frame does not make a cyclist a panic."""
        self._scopes.append((time, widespread))
        while time - self._scopes[0][0] > self._settings.smoothing:
            self._scopes.popleft()
        return 2 * sum(each for _, each in self._scopes) > len(self._scopes)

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
        if time - self._fitted_at >= settings.refit_seconds and self._fitting.idle:
            self._fitting.start(partial(Normal.fit, copy.deepcopy(model.reservoir), settings))
            self._fitted_at = time
        if normal := self._fitting.take():
            self.model = replace(self.model, normal=normal)
