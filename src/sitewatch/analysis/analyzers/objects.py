"""Paper 1's way of finding behaviours: the model sees the whole picture, and its boxes are tracked themselves."""

from collections.abc import Iterator

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.core.scene import Reading, Signal
from sitewatch.inference.appearance import COLOUR_HISTOGRAMS
from sitewatch.inference.behaviours import BehaviourModel
from sitewatch.tracking.settings import TrackerSettings
from sitewatch.tracking.tracker import Tracker


class ObjectAnalyzer(Analyzer):
    stage = "behaviours"

    def __init__(self, model: BehaviourModel, settings: TrackerSettings, track_ids: Iterator[int]) -> None:
        self.provides = frozenset(model.behaviours)
        self._model = model
        # Objects are tracked from well under the thresholds, so that a track exists by the time that its score counts.
        self._tracker = Tracker(settings, min(model.thresholds.values()) / 2, COLOUR_HISTOGRAMS.same_person, track_ids)

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        if tracked.detected is None:  # It runs as often as the people detector does.
            return {}
        frame = tracked.frame
        found = self._model.classify(frame.image, None, self._tracker.min_score).objects
        sightings = self._tracker.update(frame.time, found, COLOUR_HISTOGRAMS.embed(frame.image, found.boxes))
        seen = [track for time, track in sightings if time == frame.time]
        return {
            name: Signal(
                tuple(Reading(round(each.score, 4), each.id, each.box) for each in seen if each.class_index == index),
                self._model.thresholds[name],
            )
            for index, name in enumerate(self._model.classes)
            if name in self.provides
        }
