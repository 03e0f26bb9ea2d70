"""Applies one camera's rules to what is seen, moment by moment."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sitewatch.core.boxes import Box, Size
from sitewatch.core.event import Event
from sitewatch.core.observations import Look, MotionScore, Track
from sitewatch.rules.camera import ZONE_KINDS, Polygon, Rule, contains
from sitewatch.rules.episodes import Episode, Patience, Sighting
from sitewatch.rules.hours import within

BEHAVIOUR = Patience(seconds=1.5, lapse=1.6, quiet=10)
PATIENCE = {
    "motion": Patience(seconds=0.5, lapse=0.6, quiet=3),
    "zone": Patience(seconds=0.5, lapse=1.1, quiet=10),
    "loiter": Patience(seconds=30, lapse=5, quiet=10),
    "camera": Patience(seconds=10, lapse=2, quiet=3),
}
RIVALLED = 3
"""A behaviour must last this many times as long in someone who has an open event of another, which it may resemble."""
HANDOVER_SECONDS = 2.0
DOINGS = {"phone": "seems to be using a phone", "smoke": "seems to be smoking", "drink": "seems to be drinking"}


@dataclass(frozen=True)
class Moment:
    time: float
    size: Size
    people: Sequence[Track] = ()
    looks: Sequence[Look] = ()
    motion: MotionScore | None = None
    wall_clock: datetime | None = None
    """Local time, if known. If not, rules apply whatever their hours."""
    fault: str | None = None
    """Why the camera cannot see, if it cannot."""


_Subject = tuple[Rule, int | None]
"""A rule and a track."""


class RuleEngine:
    def __init__(
        self, source: str, rules: Sequence[Rule], zones: Mapping[str, Polygon], thresholds: Mapping[str, float]
    ) -> None:
        self._source, self._rules, self._zones, self._thresholds = source, rules, zones, thresholds
        self._episodes: dict[_Subject, Episode] = {}
        self._cool_until: dict[Rule, float] = {}
        self._newest_track = 0
        self._ids = itertools.count(1)

    def update(self, moment: Moment) -> list[Event]:
        """Take in a moment, and return the events that are over."""
        ended = self._end([key for key, episode in self._episodes.items() if episode.over(moment.time)])
        self._hand_over(moment)
        for rule in self._rules:
            now = moment.wall_clock
            if rule.hours and now and not within(rule.hours, now.astimezone(rule.timezone) if rule.timezone else now):
                continue
            for track_id, sighting in self._sightings(rule, moment):
                self._record((rule, track_id), sighting)
        return ended

    def change(self, rules: Sequence[Rule], zones: Mapping[str, Polygon]) -> list[Event]:
        """Go on under other rules. The events of those that are gone are now over."""
        self._rules, self._zones = rules, zones
        return self._end([key for key in self._episodes if key[0] not in rules])

    def finish(self) -> list[Event]:
        return self._end(list(self._episodes))

    @property
    def ongoing(self) -> list[Event]:
        return [self._event(key, episode) for key, episode in self._episodes.items() if episode.id]

    def _hand_over(self, moment: Moment) -> None:
        """An event in a zone goes on with a track that starts just where its own was lost, or that had it before."""
        present = {person.id for person in moment.people}
        for (rule, track_id), episode in list(self._episodes.items()):
            if rule.kind not in ZONE_KINDS or not episode.id or not track_id or track_id in present:
                continue
            free = (person for person in moment.people if (rule, person.id) not in self._episodes)
            if heir := next((person for person in free if self._inherits(person, episode, moment.time)), None):
                episode.track_ids.add(track_id)
                self._episodes[rule, heir.id] = self._episodes.pop((rule, track_id))
        self._newest_track = max([self._newest_track, *present])

    def _inherits(self, person: Track, episode: Episode, time: float) -> bool:
        if person.id <= self._newest_track:
            return person.id in episode.track_ids
        box = episode.latest.box
        return time - episode.end <= HANDOVER_SECONDS and box is not None and _within_a_stride(box, person.box)

    def _sightings(self, rule: Rule, moment: Moment) -> Iterator[tuple[int | None, Sighting | None]]:
        """For each subject that was looked at, a sighting, or None if the look showed nothing."""
        time = moment.time
        if rule.kind == "motion":
            if motion := moment.motion:
                seen = motion.score >= motion.threshold and self._in_zone(rule, moment, motion.box, 0.5, motion.scope)
                sighting = Sighting(time, motion.score, motion.box, motion.scope, motion.reason, motion.track_ids)
                yield None, sighting if seen and motion.box else None
        elif rule.kind == "camera":
            yield None, Sighting(time, 1.0, None, reason=moment.fault) if moment.fault else None
        elif rule.kind in ZONE_KINDS:
            for person in moment.people:
                seen = self._in_zone(rule, moment, person.box, 1)
                yield person.id, Sighting(time, person.score, person.box) if seen else None
        else:
            for look in moment.looks:
                if look.scores and rule.kind in look.scores:
                    seen = self._doing(look.scores) == rule.kind and self._in_zone(rule, moment, look.box, 1)
                    yield look.track_id, Sighting(time, look.scores[rule.kind], look.box) if seen else None

    def _doing(self, scores: Mapping[str, float]) -> str | None:
        """A hand at the face looks a little like every behaviour, so only the likeliest is believed."""
        over = [kind for kind, score in scores.items() if score >= self._thresholds[kind]]
        return max(over, key=scores.__getitem__, default=None)

    def _in_zone(self, rule: Rule, moment: Moment, box: Box | None, depth: float, scope: str = "local") -> bool:
        """By the point `depth` of the way down the box's middle: people are where their feet are."""
        if rule.zone is None or box is None or scope == "global":
            return True
        return contains(
            self._zones[rule.zone], moment.size, ((box[0] + box[2]) / 2, box[1] + depth * (box[3] - box[1]))
        )

    def _record(self, key: _Subject, sighting: Sighting | None) -> None:
        rule, episode = key[0], self._episodes.get(key)
        if sighting is None:
            if episode:
                episode.miss()
            return
        if episode:
            episode.see(sighting)
        else:
            episode = self._episodes[key] = Episode(sighting, patience_of(rule))
        if episode.id or sighting.time < self._cool_until.get(rule, sighting.time):
            return
        if episode.persisted(RIVALLED if self._rivalled(*key) else 1):
            episode.id, episode.raised = next(self._ids), sighting.time
            self._cool_until[rule] = sighting.time + rule.cooldown

    def _rivalled(self, rule: Rule, track_id: int | None) -> bool:
        doings = {other.kind for (other, who), episode in self._episodes.items() if who == track_id and episode.id}
        return rule.seconds is None and rule.kind not in PATIENCE and bool(doings - {rule.kind, *PATIENCE})

    def _end(self, keys: Sequence[_Subject]) -> list[Event]:
        episodes = [(key, self._episodes.pop(key)) for key in keys]
        return [self._event(key, episode) for key, episode in episodes if episode.id]

    def _event(self, key: _Subject, episode: Episode) -> Event:
        (rule, track_id), best = key, episode.best
        assert episode.id
        return Event(
            id=episode.id,
            source=self._source,
            kind=rule.kind,
            start=round(episode.start, 3),
            end=round(episode.end, 3),
            score=round(best.score, 3),
            box=best.box,
            track_id=track_id,
            scope=episode.scope,
            reason=_reason(rule, track_id, episode),
            peak=round(best.time, 3),
            raised=round(episode.raised, 3),
            rule=str(rule),
            zone=rule.zone,
            track_ids=tuple(sorted(episode.track_ids | ({track_id} if track_id else set()))),
        )


def _within_a_stride(first: Box, second: Box) -> bool:
    return math.dist(first[:2], second[:2]) < 0.7 * (first[3] - first[1])


def patience_of(rule: Rule) -> Patience:
    usual = PATIENCE.get(rule.kind, BEHAVIOUR)
    if rule.seconds is None:
        return usual
    # The longer that something must last, the longer the breaks in it that are forgiven.
    return Patience(rule.seconds, min(usual.quiet, max(usual.lapse, rule.seconds / 3)), usual.quiet)


def _reason(rule: Rule, track_id: int | None, episode: Episode) -> str:
    place, lasted = f" in {rule.zone}" if rule.zone else "", f"{episode.end - episode.start:.0f} s"
    if rule.kind == "motion":
        return f"{'Widespread movement' if episode.scope == 'global' else 'Movement'}{place} {episode.best.reason}"
    if rule.kind == "camera":
        return f"The camera is {episode.best.reason}"
    if rule.kind == "zone":
        return f"Person {track_id} entered {rule.zone}"
    if rule.kind == "loiter":
        return f"Person {track_id} stayed{place or ' in view'} for {lasted}"
    return f"Person {track_id} {DOINGS.get(rule.kind, f'is seen with {rule.kind}')}{place}, for {lasted}"
