"""Scores what each tracked person is doing, from crops of their upper body.

The detector screens everyone cheaply. The second look is slow, so people queue for it, and its time goes to whoever is
nearest to an alert, though everyone has a turn. Each check moves that track's evidence for each behaviour part of the
way to its own score, and the evidence is the signal. Every interval is in the video's time, so that a recording's
results do not depend on the machine's speed.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import BehaviourSettings
from sitewatch.core.boxes import as_boxes, clip
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.frame import Frame
from sitewatch.core.scene import LIFE, Reading, Signal, Track
from sitewatch.inference.behaviours import BehaviourModel, large_enough
from sitewatch.inference.second_look import Check, Screening

FORGET_SECONDS = 10.0
"""A track that has been out of view for this long will not come back."""
POSTER_SECONDS = 5.0
"""No more time is spent on a track that has not moved for this long since it appeared."""
LOW_NEED = 0.15
"""The need for checks of someone whose alert is out, and what everyone has on top, so as to get a turn."""


@dataclass
class _Person:
    seen_at: float
    checked_at: float
    screened_at: float = -math.inf
    suspicion: float = 0.0
    """The detector's latest and highest score, as a share of its own threshold."""
    answered_suspicion: float = 0.0
    """What that was at the last check. Only a rise above it is news."""
    evidence: dict[str, float] = field(default_factory=dict)
    nearness: float = 0.0
    """The highest of the evidence and the last check's scores, as a share of its threshold."""
    positive_checks: int = 0


class BehaviourAnalyzer(Analyzer):
    stage = "behaviours"

    def __init__(self, model: BehaviourModel, settings: BehaviourSettings) -> None:
        self.provides = frozenset(model.behaviours)
        self._model = model
        self._settings = settings
        self._people: dict[int, _Person] = {}
        self._detected_ids: set[int] = set()
        self._screened_at = -math.inf
        self._checked_at = -math.inf

    def warm_up(self, live: bool) -> None:
        self._model.warm_up(second_look=live)

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        frame = tracked.frame
        thresholds = {name: tracked.lowest_threshold(name, self._model.thresholds[name]) for name in self.provides}
        tracks = self._in_view(tracked)
        large = large_enough(clip(as_boxes([track.box for track in tracks]), frame.size))
        candidates = [track for track, is_large in zip(tracks, large, strict=True) if is_large]
        checks = {track: Check(None) for track in self._due([each for each in tracks if each not in candidates], frame)}
        for track in checks:
            self._people[track.id].screened_at = frame.time

        screenings = self._screen(self._next_to_screen(candidates, frame), frame, thresholds)
        if self._model.has_second_look:
            chosen = self._next_to_check(candidates, frame.time)
            screenings |= self._screen([track for track in chosen if track not in screenings], frame, thresholds)
        else:
            chosen = list(screenings)
        for track in chosen:
            checks[track] = self._add_evidence(track, self._model.check(screenings[track]), frame.time, thresholds)
        return {name: Signal(_readings(checks, name), self._model.thresholds[name]) for name in self.provides}

    def _in_view(self, tracked: TrackedFrame) -> Sequence[Track]:
        """Gives the tracks that the detector saw when it last ran, and keeps a record for each."""
        if tracked.detected is not None:
            self._detected_ids = {track.id for track in tracked.detected}
        tracks = tracked.detected or [track for track in tracked.tracks if track.id in self._detected_ids]
        lifeless = tracked.doubted(LIFE)
        pictures = {track.id for track in tracked.tracks if track.id in lifeless and track.age > POSTER_SECONDS}
        tracks = [track for track in tracks if track.id not in pictures]
        time = tracked.frame.time
        self._people = {key: each for key, each in self._people.items() if time - each.seen_at < FORGET_SECONDS}
        for track in tracks:
            self._people.setdefault(track.id, _Person(seen_at=time, checked_at=time - 1)).seen_at = time
        return tracks

    def _due(self, tracks: Sequence[Track], frame: Frame) -> list[Track]:
        """Gives those whose screening is due, with the one who has waited longest first."""
        latest = frame.time - self._settings.screening_interval + 1e-3
        due = [track for track in tracks if self._people[track.id].screened_at <= latest]
        return sorted(due, key=lambda track: self._people[track.id].screened_at)

    def _next_to_screen(self, candidates: Sequence[Track], frame: Frame) -> list[Track]:
        """Without a second look, screening is all that there is, and gets the time that checks would have taken."""
        rate = self._settings.max_screenings_per_second * (1 if self._model.has_second_look else 4)
        if due := self._due(candidates, frame)[: int(min(frame.time - self._screened_at, 1) * rate + 1e-3)]:
            self._screened_at = frame.time
        return due

    def _screen(self, tracks: Sequence[Track], frame: Frame, thresholds: Mapping[str, float]) -> dict[Track, Screening]:
        windows = upper_bodies(clip(as_boxes([track.box for track in tracks]), frame.size), frame.size)
        screenings = self._model.screen([cut(frame.image, window) for window in windows])
        wanted = {name: self._model.screening_thresholds[name] for name in thresholds if thresholds[name] < math.inf}
        for track, screening in zip(tracks, screenings, strict=True):
            person = self._people[track.id]
            person.screened_at = frame.time
            person.suspicion = min(1, max(screening.scores[name] / least for name, least in wanted.items()))
        return dict(zip(tracks, screenings, strict=True))

    def _next_to_check(self, candidates: Sequence[Track], time: float) -> list[Track]:
        """Gives the head of the queue if it is time for a check. The more that people need one, the sooner that is."""
        settings = self._settings
        needs = {track: self._need(self._people[track.id]) for track in candidates}
        rate = settings.min_checks_per_second + sum(needs.values()) * settings.max_checks_per_second
        if not needs or (time - self._checked_at) * min(rate, settings.max_checks_per_second) < 1 - 1e-3:
            return []
        self._checked_at = time
        return [max(needs, key=lambda track: (needs[track] + LOW_NEED) * (time - self._people[track.id].checked_at))]

    def _need(self, person: _Person) -> float:
        if person.positive_checks >= self._settings.settled_checks:
            return LOW_NEED
        return min(1, max(person.nearness, person.suspicion - person.answered_suspicion)) ** 2

    def _add_evidence(self, track: Track, check: Check, time: float, thresholds: Mapping[str, float]) -> Check:
        """Gives the check with the track's evidence in place of its own scores."""
        person = self._people[track.id]
        person.checked_at = time
        person.answered_suspicion = person.suspicion
        scores = check.scores or dict.fromkeys(thresholds, 0.0)
        for name, score in scores.items():
            before = person.evidence.get(name, 0.0)
            person.evidence[name] = before + self._settings.evidence_step * (score - before)
        person.nearness = max(max(scores[name], person.evidence[name]) / thresholds[name] for name in scores)
        positive = any(person.evidence[name] >= thresholds[name] for name in scores)
        person.positive_checks = person.positive_checks + 1 if positive else 0
        return Check(dict(person.evidence), check.vector) if check.scores else check


def _readings(checks: Mapping[Track, Check], behaviour: str) -> tuple[Reading, ...]:
    return tuple(
        Reading(round(check.scores[behaviour], 4) if check.scores else None, track.id, track.box, vector=check.vector)
        for track, check in checks.items()
    )
