"""When sightings have persisted enough to be an event, and when that event is over."""

from dataclasses import dataclass

from sitewatch.core.boxes import Box
from sitewatch.core.event import Scope

GLOBAL_SHARE = 0.25
LEAST_SHARE = 0.6
"""Of the looks since a streak began, this share must be sightings."""


@dataclass(frozen=True)
class Patience:
    seconds: float
    """How long a streak of sightings must last."""
    lapse: float
    """A gap this long ends a streak that is not yet an event."""
    quiet: float
    """A gap this long ends an event."""


@dataclass(frozen=True)
class Sighting:
    time: float
    score: float
    box: Box | None
    scope: Scope | None = None
    reason: str = ""
    track_ids: tuple[int, ...] = ()


class Episode:
    """The sightings of one kind on one subject, from the first."""

    def __init__(self, first: Sighting, patience: Patience) -> None:
        self.id: int | None = None
        """Given when it becomes an event."""
        self.raised = self.start = self.end = first.time
        self.best = self.latest = first
        self.track_ids = set(first.track_ids)
        self._patience, self._looks, self._sightings = patience, 1, 1
        self._global = int(first.scope == "global")

    def see(self, sighting: Sighting) -> None:
        self.end, self.latest = sighting.time, sighting
        self._looks += 1
        self._sightings += 1
        self._global += sighting.scope == "global"
        self.track_ids.update(sighting.track_ids)
        # An event's picture is taken when its best sighting changes, and none can be taken before it is raised.
        if self.id is None or sighting.score > 1.05 * self.best.score:
            self.best = sighting

    @property
    def scope(self) -> Scope | None:
        """A panic starts and ends with a few people, so it is global if a good part of it is."""
        return self.best.scope and ("global" if self._global >= GLOBAL_SHARE * self._sightings else "local")

    def miss(self) -> None:
        self._looks += 1

    def persisted(self, times: float = 1) -> bool:
        long_enough = self.end - self.start >= times * self._patience.seconds - 1e-3
        return long_enough and self._sightings >= LEAST_SHARE * self._looks

    def over(self, time: float) -> bool:
        if self.id is not None:
            return time - self.end >= self._patience.quiet
        return time - self.end > self._patience.lapse or self._sightings < 0.4 * self._looks
