"""Applies one camera's rules to its scenes, and turns what they observe into events."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

from sitewatch.core.scene import Scene, Track
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.event import Event
from sitewatch.events.kind import EventKind, Kinds
from sitewatch.events.kinds import DETAILS
from sitewatch.events.regions import Regions
from sitewatch.events.rule import Rule

STITCH_SECONDS = 2.0
STITCH_HEIGHTS = 0.7
"""A new track takes over an event if it starts this soon after the event's own was lost, and this near to it."""
INTERVALS_MEASURED = 5
"""The frame interval is the median of this many, so that one pause does not count as a low frame rate."""


@dataclass
class _RuleState:
    kind: EventKind[Any]
    episodes: dict[tuple[int | None, int], Episode] = field(default_factory=dict)
    """By track id and occurrence."""
    last_raised: float = -math.inf
    warned: bool = False

    @property
    def debounce(self) -> Debounce:
        return self.kind.debounce.lasting(self.kind.rule.seconds)


class RuleEngine:
    def __init__(
        self,
        source: str,
        kinds: Kinds,
        rules: Sequence[Rule],
        regions: Regions,
        note: Callable[[str], None] = lambda _: None,
    ) -> None:
        """The rules must have their ids. `note` is told of any rule that cannot work at the source's frame rate."""
        self._source = source
        self._kinds = kinds
        self._note = note
        self._states: dict[str | None, _RuleState] = {}
        self._ended: list[Event] = []
        self._event_ids = itertools.count(1)
        self._newest_track = 0
        self._time: float | None = None
        self._intervals: deque[float] = deque(maxlen=INTERVALS_MEASURED)
        self.reconfigure(rules, regions)

    def reconfigure(self, rules: Sequence[Rule], regions: Regions) -> None:
        """A rule that keeps its id keeps its open events. Those of a removed rule end with the next scene."""
        self._regions = regions
        before = self._states
        self._states = {}
        for rule in rules:
            kind = self._kinds[rule.kind]
            if rule.id in before and type(before[rule.id].kind) is kind:
                state = before.pop(rule.id)
                state.kind.rule = rule
                state.kind.regions = regions
            else:
                state = _RuleState(kind(rule, regions))
            self._states[rule.id] = state
        for removed in before.values():
            self._end(removed, list(removed.episodes))

    def update(self, scene: Scene) -> list[Event]:
        """Takes in a scene, and returns the events that are now over."""
        interval = self._measure_interval(scene.time)
        scene = self._regions.counted(scene)
        for state in self._states.values():
            debounce = state.debounce
            self._end(state, [k for k, each in state.episodes.items() if each.is_over(scene.time, debounce, interval)])
            self._warn_of_low_rate(state, interval)
            if state.kind.stitches_tracks:
                self._stitch(state, scene)
            observations = list(state.kind.observe(scene))  # Also outside its hours, for the kinds that keep state.
            if state.kind.rule.applies_at(scene.wall_clock):
                for observation in observations:
                    self._record(state, observation, scene.time, interval)
        self._newest_track = max([self._newest_track, *(track.id for track in scene.tracks)])
        return self._take_ended()

    def finish(self) -> list[Event]:
        """Ends the open events, and returns them."""
        for state in self._states.values():
            self._end(state, list(state.episodes))
        return self._take_ended()

    @property
    def ongoing(self) -> list[Event]:
        """The events that are raised and not over, as they stand so far."""
        return [
            self._event(state, episode)
            for state in self._states.values()
            for episode in state.episodes.values()
            if episode.event_id
        ]

    @property
    def unraised_starts(self) -> list[float]:
        """The start of each episode that may yet become an event, whose clip must reach back that far."""
        episodes = (episode for state in self._states.values() for episode in state.episodes.values())
        return [episode.start for episode in episodes if not episode.event_id]

    def _measure_interval(self, time: float) -> float:
        if self._time is not None:
            self._intervals.append(time - self._time)
        self._time = time
        return median_low(self._intervals or [0.0])

    def _warn_of_low_rate(self, state: _RuleState, interval: float) -> None:
        needed = state.kind.max_frame_interval
        if interval > needed and len(self._intervals) > 1 and not state.warned:
            state.warned = True
            self._note(
                f"frames are {interval:.1f} s apart, and the rule '{state.kind.rule}' misses events "
                f"unless there is one every {needed:g} s"
            )

    def _record(self, state: _RuleState, observation: Observation, time: float, interval: float) -> None:
        key = observation.track_id, observation.occurrence
        if key not in state.episodes:
            if not observation.positive:
                return
            state.episodes[key] = Episode(time, observation)
        episode = state.episodes[key]
        episode.add(time, observation)
        cooling = time < state.last_raised + state.kind.rule.cooldown
        if observation.positive and not (episode.event_id or cooling) and episode.has_lasted(state.debounce, interval):
            episode.event_id = next(self._event_ids)
            episode.raised = state.last_raised = time

    def _stitch(self, state: _RuleState, scene: Scene) -> None:
        """Passes an episode whose track is lost to the track that continues it, so one person is one event."""
        seen = [track for track in scene.tracks if track.measured]
        for key, episode in list(state.episodes.items()):
            if any(track.id == key[0] for track in seen):
                continue
            free = (track for track in seen if (track.id, key[1]) not in state.episodes)
            if successor := next((track for track in free if self._continues(track, episode, scene.time)), None):
                state.episodes[successor.id, key[1]] = state.episodes.pop(key)

    def _continues(self, track: Track, episode: Episode, time: float) -> bool:
        if track.id <= self._newest_track:
            return track.id in episode.track_ids
        box = episode.latest.box
        if box is None or time - episode.end > STITCH_SECONDS:
            return False
        return math.dist(box[:2], track.box[:2]) < STITCH_HEIGHTS * (box[3] - box[1])

    def _end(self, state: _RuleState, keys: Sequence[tuple[int | None, int]]) -> None:
        episodes = [state.episodes.pop(key) for key in keys]
        self._ended += [self._event(state, episode) for episode in episodes if episode.event_id]

    def _take_ended(self) -> list[Event]:
        ended = self._ended
        self._ended = []
        return ended

    def _event(self, state: _RuleState, episode: Episode) -> Event:
        assert episode.event_id
        rule = state.kind.rule
        return Event(
            id=episode.event_id,
            source=self._source,
            kind=rule.event_kind,
            start=round(episode.start, 3),
            end=round(episode.end, 3),
            score=round(episode.best.score, 3),
            box=episode.best.box,
            track_id=episode.track_id,
            scope=episode.scope,
            reason=state.kind.describe(episode),
            peak=round(episode.peak, 3),
            raised=round(episode.raised, 3),
            rule=str(rule),
            zone=rule.zone,
            track_ids=tuple(sorted(episode.track_ids)),
            rule_id=rule.id,
            severity=rule.severity,
            threshold=episode.best.threshold,
            details=dict.fromkeys(DETAILS) | dict(episode.best.details),
            vector=episode.vector,
        )
