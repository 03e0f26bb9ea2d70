"""Scores what each tracked person is doing, from crops of their upper body.

The detector screens everyone cheaply. The second look is slow, so people queue for it, and its time goes to whoever is
nearest to an alert, though everyone has a turn. Each check moves that track's evidence for each behaviour part of the
way to its own score, and the evidence is the signal. Every interval is in the video's time, so that a recording's
results do not depend on the machine's speed. On a live camera, the frames go on while a check is under way.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import BehaviourSettings
from sitewatch.core.boxes import as_boxes, clip
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.frame import Frame
from sitewatch.core.scene import LIFE, Reading, Signal, Track
from sitewatch.inference.behaviours import BehaviourModel, large_enough
from sitewatch.inference.second_look import Check, Screening
from sitewatch.system.background import BackgroundJob

FORGET_SECONDS = 10.0
"""A track that has been out of view for this long will not come back."""
POSTER_SECONDS = 5.0
"""No more time is spent on a track that has not moved for this long since it appeared."""
LOW_NEED = 0.15
"""The need for checks of someone whose alert is out, and what everyone has on top in the queue."""
TURN_EVERY = 3
"""One check in this many goes to whoever has waited longest, however calm they seem."""


@dataclass
class _Person:
    seen_at: float
    checked_at: float
    """Before the first check, this is a second before the track appeared."""
    screened_at: float = -math.inf
    suspicion: float = 0.0
    """The detector's latest and highest score, as a share of its own threshold."""
    answered_suspicion: float = 0.0
    """What that was at the last check. Only a rise above it is news."""
    evidence: dict[str, float] = field(default_factory=dict)
    nearness: float = 0.0
    """The highest of the evidence and the last check's scores, as a share of its threshold."""
    positive_since: float = math.inf
    """When the present run of checks with evidence over a threshold began."""


class BehaviourAnalyzer(Analyzer):
    stage = "behaviours"

    def __init__(self, model: BehaviourModel, settings: BehaviourSettings, live: bool = False) -> None:
        self.provides = frozenset(model.behaviours)
        self._model = model
        self._settings = settings
        self._people: dict[int, _Person] = {}
        self._detected_ids: set[int] = set()
        self._screened_at = -math.inf
        self._checked_at = -math.inf
        self._checks = 0
        self._checking = BackgroundJob[tuple[int, Check]](live)

    def warm_up(self, live: bool) -> None:
        self._model.warm_up(second_look=live)

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        frame = tracked.frame.in_detail
        scale = np.divide(frame.size * 2, tracked.frame.size * 2)
        thresholds = {name: tracked.lowest_threshold(name, self._model.thresholds[name]) for name in self.provides}
        tracks = self._in_view(tracked)
        boxes = dict(zip(tracks, clip(as_boxes([track.box for track in tracks]) * scale, frame.size), strict=True))
        candidates = [track for track, box in boxes.items() if large_enough(box[None])[0]]
        checks = {track: Check(None) for track in self._due([each for each in tracks if each not in candidates], frame)}
        for track in checks:
            self._people[track.id].screened_at = frame.time

        to_screen = self._next_to_screen(candidates, frame)
        to_check = self._next_to_check(candidates, frame.time) if self._model.has_second_look else None
        chosen = {track: boxes[track] for track in (*to_screen, to_check) if track}
        screenings = self._screen(chosen, frame, thresholds)
        if to_check:
            self._checking.start(lambda: (to_check.id, self._model.check(screenings[to_check])))
        if not self._model.has_second_look:
            answers = {track.id: self._model.check(screening) for track, screening in screenings.items()}
        else:
            answers = dict([answer] if (answer := self._checking.take()) else [])
        for track in {each.id: each for each in (*tracked.tracks, *tracks)}.values():
            if track.id in answers and track.id in self._people:
                checks[track] = self._add_evidence(track, answers[track.id], frame.time, thresholds)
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

    def _screen(
        self, tracks: Mapping[Track, np.ndarray], frame: Frame, thresholds: Mapping[str, float]
    ) -> dict[Track, Screening]:
        """Each track comes with its box in this frame."""
        windows = upper_bodies(as_boxes(list(tracks.values())), frame.size)
        screenings = self._model.screen([cut(frame.image, window) for window in windows])
        wanted = {name: self._model.screening_thresholds[name] for name in thresholds if thresholds[name] < math.inf}
        for track, screening in zip(tracks, screenings, strict=True):
            person = self._people[track.id]
            person.screened_at = frame.time
            person.suspicion = min(1, max(screening.scores[name] / least for name, least in wanted.items()))
        return dict(zip(tracks, screenings, strict=True))

    def _next_to_check(self, candidates: Sequence[Track], time: float) -> Track | None:
        """Gives the head of the queue if it is time for a check. The more that people need one, the sooner that is."""
        settings = self._settings
        needs = {track: self._need(self._people[track.id]) for track in candidates}
        rate = settings.min_checks_per_second + sum(needs.values()) * settings.max_checks_per_second
        due = (time - self._checked_at) * min(rate, settings.max_checks_per_second) >= 1 - 1e-3
        if not (needs and due and self._checking.idle):
            return None
        self._checked_at = time
        self._checks += 1
        waits = {track: time - self._people[track.id].checked_at for track in needs}
        if any(self._is_near(self._people[track.id]) for track in needs):
            # Until their events would lapse, those whose alerts are out make way for someone who is close to one.
            out = [track for track in needs if self._is_settled(self._people[track.id])]
            waits |= {track: 0.0 for track in out if waits[track] < settings.settled_wait}
        if self._checks % TURN_EVERY == 0:
            return max(waits, key=waits.__getitem__)
        return max(needs, key=lambda track: (needs[track] + LOW_NEED) * waits[track])

    def _is_settled(self, person: _Person) -> bool:
        return person.checked_at - person.positive_since >= self._settings.settled_seconds

    def _is_near(self, person: _Person) -> bool:
        return not self._is_settled(person) and self._need(person) > LOW_NEED

    def _need(self, person: _Person) -> float:
        if self._is_settled(person):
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
        person.positive_since = min(person.positive_since, time) if positive else math.inf
        return Check(dict(person.evidence), check.vector) if check.scores else check


def _readings(checks: Mapping[Track, Check], behaviour: str) -> tuple[Reading, ...]:
    return tuple(
        Reading(round(check.scores[behaviour], 4) if check.scores else None, track.id, track.box, vector=check.vector)
        for track, check in checks.items()
    )
