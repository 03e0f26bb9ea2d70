"""An episode that deserves a look."""

from dataclasses import dataclass
from typing import Literal

from sitewatch.core.boxes import Box

Scope = Literal["local", "global"]


@dataclass(frozen=True)
class Event:
    id: int
    source: str
    kind: str
    start: float
    end: float
    score: float
    box: Box | None
    """Where it was at `peak`."""
    track_id: int | None
    scope: Scope | None
    reason: str
    peak: float
    """The moment that shows it best."""
    raised: float
    """The moment at which it had lasted long enough to be an event."""
    rule: str = ""
    """The rule that raised it, in words."""
    zone: str | None = None
    track_ids: tuple[int, ...] = ()
    """Everyone who was involved."""


def clock(seconds: float) -> str:
    """A time into a video, as `1:05.3` or `2:01:05.3`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    rest = f"{tenths / 10:04.1f}"
    return f"{minutes // 60}:{minutes % 60:02}:{rest}" if minutes >= 60 else f"{minutes}:{rest}"
