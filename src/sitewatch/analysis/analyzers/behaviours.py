"""The two ways of running a behaviour model on video."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.result import Classification as Look
from sitewatch.analysis.settings import BehaviourSettings
from sitewatch.core.boxes import as_boxes, clip
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Reading, Signal, Track
from sitewatch.inference.behaviours import BehaviourModel, large_enough

LOOK_SECONDS = 0.35
CALM_SECONDS = 0.95
"""The wait after a look that showed nothing suspect."""
FORGET_SECONDS = 10.0
MOST_LOOKS = 12
"""On one frame. In a larger crowd, those who have waited longest go first."""
CALM_LOOKS = 4.0
ROUTINE_CHECKS, CONFIRMATIONS = 0.3, 1.5
"""Rations for each second of video: first looks at calm people, and second looks, which cost ten times as much."""
SUSPECT = 0.6
"""The share of a threshold from which someone is no longer calm, and a second look is repeated."""
CONFIRM_SECONDS, STALE_SECONDS = 0.7, 1.3
"""Such a look is due again after the first, and void after the second, so that one alone never makes an event."""
DOUBT_SECONDS = 2.5
"""After a second look over a threshold, looks are repeated for this long even if one clears, since they waver."""
WORTH_IT, URGENT = 2.0, 10.0
"""Seconds unchecked times the root of the suspicion: what earns a routine check, and what may use the reserve."""
HEAD_START = 0.3
"""Seconds that a newcomer counts as unchecked, so that a strong suspicion is checked at once."""
RESERVE = 2
"""Routine checks that are saved up for what is urgent."""


class Ration:
    """So many a second, of which up to `saved` may be saved up."""

    def __init__(self, rate: float, saved: float) -> None:
        self._rate = rate
        self._saved = saved
        self._empty_at = -np.inf

    def take(self, time: float, leaving: float = 0) -> bool:
        empty_at = max(self._empty_at, time - self._saved / self._rate)
        if granted := (time - empty_at) * self._rate >= 1 + leaving - 1e-6:
            self._empty_at = empty_at + 1 / self._rate
        return granted


@dataclass
class _Person:
    seen: float
    checked: float
    """When they last had a second look, or else were first seen."""
    due: float = -np.inf
    calm: bool = True
    alarmed: float = -np.inf
    """When a second look was last over a threshold."""
    second: np.ndarray | None = None


class BehaviourAnalyzer(Analyzer):
    """Looks at each person's upper body, at the source's resolution, once or twice a second."""

    stage = "behaviours"

    def warm_up(self, live: bool) -> None:
        self._model.warm_up(second_look=live or self._model.cold)

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        if tracked.detected is not None:
            self._in_view = {track.id for track in tracked.detected}
        people = tracked.detected or [track for track in tracked.tracks if track.id in self._in_view]
        looks = self.look(tracked.frame, people)
        thresholds = self._model.thresholds

        def score(look: Look, name: str) -> float | None:
            if not look.scores:
                return None
            over = [kind for kind, value in look.scores.items() if value >= thresholds[kind]]
            rivalled = name in over and name != max(over, key=look.scores.__getitem__)
            return round(look.scores[name] * (not rivalled), 4)

        return {
            name: Signal(tuple(Reading(score(look, name), look.track_id, look.box) for look in looks), thresholds[name])
            for name in self.provides
        }

    def __init__(self, model: BehaviourModel, settings: BehaviourSettings) -> None:
        self.provides = frozenset(model.behaviours)
        self._in_view = set()
        self._model = model
        self._people: dict[int, _Person] = {}
        self._calm_looks = Ration(CALM_LOOKS, saved=CALM_LOOKS)
        self._routine = Ration(ROUTINE_CHECKS, saved=RESERVE + 1)
        self._confirming = Ration(CONFIRMATIONS, saved=2)

    def look(self, frame: Frame, people: Sequence[Track]) -> list[Look]:
        model = self._model
        time = frame.time
        known = self._people = {key: each for key, each in self._people.items() if time - each.seen < FORGET_SECONDS}
        for track in people:
            known.setdefault(track.id, _Person(time, time)).seen = time
        due = sorted((each for each in people if known[each.id].due <= time), key=lambda each: known[each.id].due)
        boxes = clip(as_boxes([track.box for track in due]), frame.size)
        crops = dict[Track, np.ndarray]()
        looks = []
        for track, large, window in zip(due, large_enough(boxes), upper_bodies(boxes, frame.size), strict=True):
            if not large:
                known[track.id].due = time + CALM_SECONDS
                looks.append(Look(track.id, track.box, None))
            elif len(crops) < MOST_LOOKS and (not known[track.id].calm or self._calm_looks.take(time)):
                crops[track] = cut(frame.image, window)

        firsts = dict(zip(crops, model.first_looks(list(crops.values())), strict=True))
        urgency = {track: self._urgency(known[track.id], first, time) for track, first in firsts.items()}
        for track in sorted(firsts, key=urgency.__getitem__, reverse=True):
            person = known[track.id]
            first = firsts[track]
            if model.looks_twice and self._may_check(person, urgency[track], time):
                person.checked = time
                person.second = model.second_look(crops[track])
            scores = model.combined(first, person.second)
            person.calm = model.alarm(scores) < SUSPECT
            if person.checked == time and model.alarm(scores) >= 1:
                person.alarmed = time
            person.due = time + (CALM_SECONDS if person.calm else LOOK_SECONDS)
            if person.calm or person.second is None or time - person.checked < STALE_SECONDS:
                looks.append(Look(track.id, track.box, model.by_name(scores)))
        return looks

    def _urgency(self, person: _Person, first: np.ndarray, time: float) -> float:
        return min(time - person.checked + HEAD_START, FORGET_SECONDS) * max(self._model.suspicion(first), 1) ** 0.5

    def _may_check(self, person: _Person, urgency: float, time: float) -> bool:
        if not person.calm or time - person.alarmed <= DOUBT_SECONDS:
            return time - person.checked >= CONFIRM_SECONDS and self._confirming.take(time)
        return urgency >= WORTH_IT and self._routine.take(time, leaving=0 if urgency >= URGENT else RESERVE)
