"""Converts between the pipeline's events, the store's rows, and the form that the API, receivers and exports give."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, create_model

from sitewatch.events.event import Detail, Event, Severity
from sitewatch.events.kinds import DETAILS
from sitewatch.store.events import Verdict
from sitewatch.store.schema import StoredEvent

_COPIED = ("kind", "reason", "rule", "rule_id", "severity", "zone", "scope", "score", "threshold", "vector")


def columns_of(event: Event, utc: Callable[[float], datetime]) -> dict[str, Any]:
    """`utc` converts the source's times."""
    return {name: getattr(event, name) for name in _COPIED} | {
        "start": utc(event.start),
        "end": utc(event.end),
        "track_ids": list(event.track_ids),
        "details": {name: value for name, value in event.details.items() if value is not None},
    }


class _CommonFields(BaseModel):
    id: int
    camera: str
    kind: str
    start: datetime
    end: datetime
    open: bool = Field(description="Whether it is still going on.")
    reason: str
    rule: str
    rule_id: str = Field(description="It stays the same when the rule is edited.")
    severity: Severity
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
    silenced: bool = Field(description="Whether what its camera learned from verdicts kept it from being sent.")
    held: bool = Field(description="Whether retention spares it.")


if TYPE_CHECKING:
    PublicEvent = _CommonFields
else:
    PublicEvent = create_model(
        "PublicEvent",
        __base__=_CommonFields,
        __doc__="An event as the API, notifications and exports give it. Times are UTC.",
        **{name: (Detail, Field(None, description=meaning)) for name, meaning in DETAILS.items()},
    )


def public_event(row: StoredEvent) -> PublicEvent:
    return PublicEvent.model_validate(row.details | {name: getattr(row, name) for name in _CommonFields.model_fields})


def unstored_event(columns: Mapping[str, Any]) -> PublicEvent:
    """Gives an event that has no row yet, with the id 0."""
    blank = dict.fromkeys(_CommonFields.model_fields) | dict.fromkeys(("rule", "rule_id", "note"), "")
    blank |= {"id": 0, "severity": "high", "track_ids": [], "models": {}, "verdict": "unreviewed"}
    return PublicEvent.model_validate(
        {**blank, "silenced": False, "held": False, **columns, **columns.get("details", {})}
    )
