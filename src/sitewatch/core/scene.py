"""What the analysis knows about one frame. A scene has no pixels, so it can be stored and replayed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from sitewatch.core.boxes import Box, Size

Scope = Literal["local", "global"]
LIFE = "life"
PERSON = "person"
"""Two signals that list the tracks which no rule counts: those that have never moved, and those that are no person."""


@dataclass(frozen=True)
class Track:
    """A person, or for a whole-frame behaviour model an object, that keeps its id from frame to frame."""

    id: int
    box: Box
    score: float
    """The detector's confidence when it last saw this track."""
    velocity: tuple[float, float] = (0.0, 0.0)
    """The speed of the box's centre to the right and downwards, in pixels a second."""
    age: float = 0.0
    """Seconds since it was first detected."""
    measured: bool = True
    """Whether the detector saw it on this frame. If not, the box is the tracker's prediction."""
    class_index: int = 0


@dataclass(frozen=True)
class Reading:
    """One value of a signal, for one track or for the whole frame."""

    score: float | None
    """None for a person who was due to be classified, but shows too little to judge."""
    track_id: int | None = None
    box: Box | None = None
    label: str = ""
    """What sort of thing was measured: a camera's fault, or the scope of motion."""
    reason: str = ""
    """What was seen, in plain words."""
    track_ids: tuple[int, ...] = ()
    """The people involved in a reading of the whole frame."""
    heat: Annotated[Any, Field(exclude=True)] = field(default=None, repr=False, compare=False)
    """A small array over the picture, of score against threshold. It is drawn, but never stored."""
    vector: Annotated[Any, Field(exclude=True)] = field(default=None, repr=False, compare=False)
    """The verifier's vector of what was measured. Only events keep it."""


@dataclass(frozen=True)
class Signal:
    """An analyzer's output on one frame. A track that was not examined on this frame has no reading."""

    readings: tuple[Reading, ...] = ()
    threshold: float = 1.0
    """The score from which a reading is positive, unless a rule sets its own."""


@dataclass(frozen=True)
class Scene:
    time: float
    """Seconds since the source's first frame."""
    size: Size
    tracks: tuple[Track, ...] = ()
    signals: Mapping[str, Signal] = field(default_factory=dict)
    """By name, such as "phone", "motion" or "camera". A signal that no rule needs is absent."""
    wall_clock: datetime | None = None
    """The site's local time, if that is known."""

    def signal(self, name: str) -> Signal:
        return self.signals.get(name, Signal())

    @property
    def doubted_ids(self) -> set[int | None]:
        return {reading.track_id for name in (LIFE, PERSON) for reading in self.signal(name).readings}

    def utc_at(self, time: float) -> datetime:
        """Converts another time of the same source to UTC, counting back from this scene."""
        assert self.wall_clock
        return self.wall_clock.astimezone(UTC) + timedelta(seconds=time - self.time)
