"""Scores how unusual each frame's motion is for its camera."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.core.boxes import as_boxes, size_of
from sitewatch.core.crops import cut, square_round
from sitewatch.core.errors import SettingsError
from sitewatch.core.scene import Reading, Signal
from sitewatch.inference.verifier import Verifier
from sitewatch.motion.features import FeatureMapper
from sitewatch.motion.model import MotionModel
from sitewatch.motion.monitor import MotionMonitor
from sitewatch.motion.settings import MotionSettings

SAVE_SECONDS = 600.0
ASK_SECONDS = 1.0
"""An answer about what moves in a place stands for this long."""
PEOPLES_SHARE = 0.2
"""Movement is a person's if this share of its unusual pixels lies in people's boxes."""


class MotionAnalyzer(Analyzer):
    stage = "motion scoring"
    provides = frozenset({"motion"})

    def __init__(
        self,
        model: MotionModel | None,
        settings: MotionSettings,
        verifier: Verifier | None,
        duration: float | None,
        note: Callable[[str], None],
        kept_in: Path | None,
        live: bool = False,
    ) -> None:
        """With no `model`, what it learns is `kept_in` that file, and is taken up from there after a restart."""
        self._kept_in = None if model else kept_in
        if self._kept_in:
            with suppress(SettingsError):
                model = replace(MotionModel.read(self._kept_in), name="what was learned before")
        self._settings = settings
        self._verifier = verifier
        self._note = note
        self._mapper = FeatureMapper(settings)
        self._monitor = MotionMonitor(model, settings, duration, note, live)
        self._saved_at = -math.inf
        self._answers: dict[int, tuple[float, bool]] = {}
        self._long_steps = 0

    def warm_up(self, live: bool) -> None:
        if live and self._verifier:
            self._verifier.warm_up()

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        frame = tracked.frame
        self._warn_of_long_steps(tracked.flow.step)
        sample = self._mapper.sample(tracked.flow, tracked.people_boxes, frame.size, tracked.camera.ignore.values())
        model = self._monitor.model
        alert_from = tracked.lowest_threshold("motion", model.threshold if model else math.inf)
        signal = self._monitor.score(sample, frame.size, tracked.tracks, alert_from)
        if not signal.readings:
            self._saved_at = -math.inf
        elif frame.time - self._saved_at >= SAVE_SECONDS:
            self._saved_at = frame.time
            self._save()
        readings = (
            Reading(0.0) if (each.score or 0) >= alert_from and self._is_nuisance(rank, each, tracked) else each
            for rank, each in enumerate(signal.readings)
        )
        return {"motion": replace(signal, readings=tuple(readings))}

    def finish(self) -> None:
        self._save()
        if not self._monitor.model:
            self._note("it ended before normal motion was learned, so motion was not scored")

    def _save(self) -> None:
        if self._kept_in and self._monitor.model:
            with suppress(OSError):  # A full disk is reported elsewhere, and must not stop the camera.
                self._kept_in.parent.mkdir(exist_ok=True)
                self._monitor.model.write(self._kept_in)

    def _warn_of_long_steps(self, step: float) -> None:
        """Says so once, on the third long step in a row."""
        if self._long_steps < 3:
            self._long_steps = self._long_steps + 1 if step > self._settings.flow.reliable_step else 0
            if self._long_steps == 3:
                outcome = "cannot be measured" if step > self._settings.flow.max_step else "is often missed"
                self._note(f"frames are {step:.1f} s apart, so unusual motion {outcome}; it needs 3 or more a second")

    def _is_nuisance(self, rank: int, reading: Reading, tracked: TrackedFrame) -> bool:
        """Asks the verifier about movement that no person explains: is it light, an animal or the weather?"""
        if not self._verifier or not reading.box:
            return False
        frame = tracked.frame
        outside = reading.heat > 0
        unusual = outside.sum()
        for box in tracked.people_boxes * np.divide(size_of(outside) * 2, frame.size * 2):
            cut(outside, box)[:] = False
        if outside.sum() <= (1 - PEOPLES_SHARE) * unusual:
            self._answers[rank] = frame.time, False  # The detector may lose a runner for a moment.
            return False
        asked_at, answer = self._answers.get(rank, (-math.inf, False))
        if frame.time - asked_at >= ASK_SECONDS:
            window = square_round(as_boxes(reading.box)[0], frame.size, least=max(frame.size) / 8)
            vector = self._verifier.embed(cut(frame.image, window))
            answer = self._verifier.ask("mover", vector)["nuisance"] >= self._settings.min_nuisance
            self._answers[rank] = frame.time, answer
        return answer
