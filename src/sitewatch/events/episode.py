"""Debouncing: when a run of observations has lasted long enough to be an event, and when that event is over."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sitewatch.core.boxes import Box
from sitewatch.core.scene import Scope
from sitewatch.events.event import Detail

MIN_POSITIVE_SHARE = 0.6
"""This share of an episode's observations must be positive before it is raised."""
ABANDON_SHARE = 0.4
"""An episode that falls under this share before it is raised is dropped, so that the next starts afresh."""
GLOBAL_SHARE = 0.25
"""A panic starts and ends with a few people, so an episode is global if this share of it is."""
BETTER_SCORE = 1.05
"""An event gets a new picture when its score grows by this factor."""
FORGIVEN_FRAMES = 2.5
"""However far apart frames are, a gap must be longer than this many before it ends anything."""
SPARSE_INTERVAL = 1.3
"""Seconds. When frames are further apart, each stands for all the time since the one before."""


@dataclass(frozen=True)
class Debounce:
    min_duration: float
    """Seconds for which the condition must hold."""
    max_gap: float
    """Seconds without a positive observation that end an episode before it is raised."""
    hold_off: float
    """Seconds without a positive observation that end an event."""

    def lasting(self, seconds: float | None) -> "Debounce":
        """Applies a rule's own duration. The longer that something must last, the longer the gaps that it may have."""
        if seconds is None:
            return self
        return replace(self, min_duration=seconds, max_gap=max(self.max_gap, min(self.hold_off, seconds / 3)))


@dataclass(frozen=True)
class Observation:
    """Whether a rule's condition holds on one frame, for one track or for the whole scene."""

    positive: bool
    score: float = 0.0
    threshold: float | None = None
    track_id: int | None = None
    box: Box | None = None
    scope: Scope | None = None
    reason: str = ""
    track_ids: tuple[int, ...] = ()
    details: Mapping[str, Detail] = field(default_factory=dict)
    occurrence: int = 0
    """A new number starts a new episode at once, though the last one on this track is still open."""
    vector: np.ndarray | None = field(default=None, repr=False, compare=False)


class Episode:
    """The observations of one rule on one track or on the scene, from the first positive one."""

    def __init__(self, time: float, first: Observation) -> None:
        self.event_id: int | None = None
        """Given when it is raised as an event."""
        self.start = self.end = self.peak = self.raised = time
        self.best = self.latest = first
        self.track_ids: set[int] = set()
        self._vector_sum: np.ndarray | None = None
        self._count = self._positives = self._global = 0

    @property
    def track_id(self) -> int | None:
        return self.latest.track_id

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def scope(self) -> Scope | None:
        return self.best.scope and ("global" if self._global >= GLOBAL_SHARE * self._positives else "local")

    @property
    def vector(self) -> np.ndarray | None:
        return None if self._vector_sum is None else self._vector_sum / np.linalg.norm(self._vector_sum)

    def add(self, time: float, observation: Observation) -> None:
        self._count += 1
        if not observation.positive:
            return
        self.end = time
        self.latest = observation
        self._positives += 1
        if (vector := observation.vector) is not None:
            self._vector_sum = vector if self._vector_sum is None else self._vector_sum + vector
        self._global += observation.scope == "global"
        self.track_ids.update(observation.track_ids, [observation.track_id] if observation.track_id else [])
        # An event's picture is taken at its peak, and none can be taken before it is raised.
        if self.event_id is None or observation.score > BETTER_SCORE * self.best.score:
            self.best = observation
            self.peak = time

    def has_lasted(self, debounce: Debounce, frame_interval: float) -> bool:
        seconds = max(self.seconds, frame_interval if frame_interval > SPARSE_INTERVAL else 0)
        return seconds >= debounce.min_duration - 1e-3 and self._positives >= MIN_POSITIVE_SHARE * self._count

    def is_over(self, time: float, debounce: Debounce, frame_interval: float) -> bool:
        gap = time - self.end
        if self.event_id is None and self._positives < ABANDON_SHARE * self._count:
            return True
        if gap < FORGIVEN_FRAMES * frame_interval:
            return False
        return gap > debounce.max_gap if self.event_id is None else gap >= debounce.hold_off
