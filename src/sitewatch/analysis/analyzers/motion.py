"""Scores how unusual each frame's motion is for its camera."""

from collections.abc import Callable

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.core.scene import Signal
from sitewatch.motion.features import FeatureMapper
from sitewatch.motion.model import MotionModel
from sitewatch.motion.monitor import MotionMonitor
from sitewatch.motion.settings import MotionSettings


class MotionAnalyzer(Analyzer):
    stage = "motion scoring"
    provides = frozenset({"motion"})

    def __init__(
        self, model: MotionModel | None, settings: MotionSettings, duration: float | None, note: Callable[[str], None]
    ) -> None:
        self._mapper = FeatureMapper(settings)
        self._monitor = MotionMonitor(model, settings, duration, note)
        self._note = note

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        """The signal has no reading while normal motion is being learned."""
        sample = self._mapper.sample(tracked.flow, tracked.camera.ignore.values())
        threshold = tracked.lowest_threshold("motion", self._monitor.threshold)
        return {"motion": self._monitor.score(sample, tracked.frame.size, tracked.tracks, tracked.bodies, threshold)}

    def finish(self) -> None:
        if self._monitor.learning:
            self._note("it ended before normal motion was learned, so motion was not scored")
