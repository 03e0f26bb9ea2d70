"""The two ways of running a behaviour model on video."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from sitewatch.core.boxes import as_boxes
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.frame import Frame
from sitewatch.core.observations import Look, Track
from sitewatch.detect.behaviours import BehaviourModel, large_enough
from sitewatch.track.colours import SAME_PERSON, colour_histograms
from sitewatch.track.tracker import Tracker, TrackerSettings

LOOK_SECONDS = 0.45
CALM_SECONDS = 0.95
"""The wait after a look that showed nothing suspect."""
FORGET_SECONDS = 10.0
MOST_LOOKS = 12
"""On one frame. In a larger crowd, those who have waited longest go first."""
SECOND_LOOKS = 1.5
"""For each second of video, since one costs as much as ten first looks. Between them a person's latest one stands."""
WORTH_IT, URGENT = 8.0, 50.0
"""Suspicion times seconds unchecked: what earns a second look, and what may borrow a second of the ration."""


class Judge(Protocol):
    def look(self, frame: Frame, people: Sequence[Track]) -> list[Look]: ...

    def objects(self, time: float) -> list[Track]:
        """The objects that are being tracked, if any are."""


class CropJudge:
    """Looks at each person's upper body, at the source's resolution, once or twice a second."""

    def __init__(self, model: BehaviourModel) -> None:
        self._model = model
        self._due: dict[int, float] = {}
        self._second: dict[int, tuple[float, np.ndarray]] = {}
        """When each person last had a second look, and what it said."""
        self._next_second_look = -np.inf

    def look(self, frame: Frame, people: Sequence[Track]) -> list[Look]:
        model, time = self._model, frame.time
        self._due = {track_id: at for track_id, at in self._due.items() if time - at < FORGET_SECONDS}
        self._second = {track_id: look for track_id, look in self._second.items() if time - look[0] < FORGET_SECONDS}
        late = {person.id: time - self._due.get(person.id, -np.inf) for person in people}
        due = sorted((each for each in people if late[each.id] >= 0), key=lambda each: -late[each.id])
        boxes = as_boxes([person.box for person in due])
        large, windows = large_enough(boxes), upper_bodies(boxes, frame.size)

        crops = {due[row].id: cut(frame.image, windows[row]) for row in np.flatnonzero(large)[:MOST_LOOKS]}
        first = dict(zip(crops, model.first_looks(list(crops.values())), strict=True))
        self._look_again(time, crops, first)
        scores = {
            track_id: model.by_name(model.combined(values, self._second.get(track_id, (0, None))[1]))
            for track_id, values in first.items()
        }
        looked = [person for person, judged in zip(due, large, strict=True) if person.id in scores or not judged]
        calm = {track_id for track_id, values in first.items() if model.is_calm(values)}
        self._due |= {person.id: time + (CALM_SECONDS if person.id in calm else LOOK_SECONDS) for person in looked}
        return [Look(person.id, person.box, scores.get(person.id)) for person in looked]

    def _look_again(self, time: float, crops: dict[int, np.ndarray], first: dict[int, np.ndarray]) -> None:
        """The ration goes to whoever is most suspect and longest unchecked."""
        urgency = {
            track_id: suspicion * min(time - self._second.get(track_id, (-np.inf,))[0], FORGET_SECONDS)
            for track_id, scores in first.items()
            if (suspicion := self._model.suspicion(scores)) >= 1
        }
        for track_id in sorted(urgency, key=urgency.__getitem__, reverse=True):
            if urgency[track_id] >= WORTH_IT and time + min(urgency[track_id] / URGENT, 1) >= self._next_second_look:
                self._second[track_id] = time, self._model.second_look(crops[track_id])
                self._next_second_look = max(self._next_second_look, time) + 1 / SECOND_LOOKS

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
