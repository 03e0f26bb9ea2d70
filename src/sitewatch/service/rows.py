"""An event of the analysis as a row of the store, and that row as others are shown it."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from sitewatch.core.event import Event
from sitewatch.store.events import Verdict


def columns_of(event: Event, utc: Callable[[float], datetime]) -> dict[str, Any]:
    same = {name: getattr(event, name) for name in ("kind", "reason", "rule", "zone", "scope", "score")}
    return same | {"start": utc(event.start), "end": utc(event.end), "track_ids": list(event.track_ids)}


class PublicEvent(BaseModel):
    """An event as the API, notifications and exports give it. Times are UTC."""

    model_config = ConfigDict(from_attributes=True)

    id: int
    camera: str
    kind: str
    start: datetime
    end: datetime
    open: bool = Field(description="Whether it is still going on.")
    reason: str
    rule: str
    zone: str | None
    scope: str | None = Field(description="For motion: local or global.")
    score: float | None
    threshold: float | None
    track_ids: list[int]
    models: dict[str, str | None] = Field(description="The SHA-256 of each model file.")
    origin: str | None = Field(description="For an imported event, its video and its place in it.")
    peak: datetime | None = Field(description="When its picture was taken.")
    box: list[float] | None = Field(description="x1, y1, x2, y2 in pixels of the plain picture.")
    shot: int | None = Field(description="Null if it has no picture. It grows when a better one is taken.")
    clip_start: datetime | None = Field(description="Null if it has no clip.")
    clip_end: datetime | None
    verdict: Verdict
    verdict_by: str | None
    verdict_at: datetime | None
    note: str
    held: bool = Field(description="Whether retention spares it.")
