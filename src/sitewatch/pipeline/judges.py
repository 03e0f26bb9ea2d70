"""The two ways of running a behaviour model on video."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from sitewatch.core.boxes import as_boxes
from sitewatch.core.crops import upper_bodies
from sitewatch.core.frame import Frame
from sitewatch.core.observations import Look, Track
from sitewatch.detect.behaviours import BehaviourModel, large_enough
from sitewatch.track.colours import SAME_PERSON, colour_histograms
from sitewatch.track.tracker import Tracker, TrackerSettings

LOOK_SECONDS = 0.45
FORGET_SECONDS = 10.0
MOST_LOOKS = 12
"""On one frame. In a larger crowd, those who have waited longest go first."""


class Judge(Protocol):
    def look(self, frame: Frame, people: Sequence[Track]) -> list[Look]: ...

    def objects(self, time: float) -> list[Track]:
        """The objects that are being tracked, if any are."""


class CropJudge:
    """Looks at each person's upper body, at the source's resolution, about twice a second."""

    def __init__(self, model: BehaviourModel) -> None:
        self._model = model
        self._looked_at: dict[int, float] = {}

    def look(self, frame: Frame, people: Sequence[Track]) -> list[Look]:
        self._looked_at = {track_id: at for track_id, at in self._looked_at.items() if frame.time - at < FORGET_SECONDS}
        waited = {person.id: frame.time - self._looked_at.get(person.id, -np.inf) for person in people}
        due = sorted(
            (person for person in people if waited[person.id] >= LOOK_SECONDS), key=lambda person: -waited[person.id]
        )
        boxes = as_boxes([person.box for person in due])
        looks, judged = [], 0
        for person, large, window in zip(due, large_enough(boxes), upper_bodies(boxes, frame.size), strict=True):
            judged += large
            if not large or judged <= MOST_LOOKS:
                self._looked_at[person.id] = frame.time
                looks.append(Look(person.id, person.box, self._model.scores(frame.image, window) if large else None))
        return looks

    def objects(self, time: float) -> list[Track]:
        return []


class FrameJudge:
    """Paper 1's way: the model sees the whole picture, and its boxes are tracked themselves."""

    def __init__(self, model: BehaviourModel, settings: TrackerSettings, ids: Iterator[int]) -> None:
        self._model = model
        # Followed from well under the thresholds, so that a track exists by the time that its score counts.
        self._tracker = Tracker(settings, min(model.thresholds.values()) / 2, SAME_PERSON, ids)

    def look(self, frame: Frame, people: Sequence[Track]) -> list[Look]:
        model = self._model
        found = model.judge(frame.image, None, self._tracker.min_score).objects
        sightings = self._tracker.update(frame.time, found, colour_histograms(frame.image, found.boxes))
        return [
            Look(track.id, track.box, {name: track.score})
            for time, track in sightings
            if time == frame.time and (name := model.classes[track.class_index]) in model.behaviours
        ]

    def objects(self, time: float) -> list[Track]:
        return self._tracker.tracks(time)
