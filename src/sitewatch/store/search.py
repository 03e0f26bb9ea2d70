"""Finding and counting events. Lists and timelines need only one index, however many events there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, ColumnElement, func, select, tuple_, type_coerce

from sitewatch.store.database import Store
from sitewatch.store.events import Verdict
from sitewatch.store.schema import StoredEvent, milliseconds

_START = type_coerce(StoredEvent.start, BigInteger)
Place = tuple[int, int]
"""An event's place in the list: its start in milliseconds, and its id."""


@dataclass(frozen=True)
class Filter:
    camera: str | None = None
    kind: str | None = None
    verdict: Verdict | None = None
    held: bool | None = None
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        equal = {name: getattr(self, name) for name in ("camera", "kind", "verdict", "held")}
        return [
            *(getattr(StoredEvent, name) == value for name, value in equal.items() if value is not None),
            *([StoredEvent.start >= self.since] if self.since else []),
            *([StoredEvent.start < self.until] if self.until else []),
        ]


def place_of(event: StoredEvent) -> Place:
    return milliseconds(event.start), event.id


def find(store: Store, wanted: Filter, limit: int, past: Place | None = None, newer: bool = False) -> list[StoredEvent]:
    """The newest first, from `past` on. With `newer`, the other way."""
    query = select(StoredEvent).where(*wanted.conditions()).limit(limit)
    place, order = tuple_(_START, StoredEvent.id), [StoredEvent.start, StoredEvent.id]
    if past:
        query = query.where(place > past if newer else place < past)
    with store.session() as session:
        return list(session.scalars(query.order_by(*(column if newer else column.desc() for column in order))))


def _slot(since: datetime, step: timedelta) -> ColumnElement[int]:
    return ((_START - milliseconds(since)) // max(1, step // timedelta(milliseconds=1))).label("slot")


def counts(store: Store, wanted: Filter, step: timedelta) -> Sequence[tuple[str, int, int]]:
    """For each camera and each step from `wanted.since`, how many events start in it."""
    assert wanted.since
    query = select(StoredEvent.camera, _slot(wanted.since, step), func.count()).where(*wanted.conditions())
    with store.session() as session:
        return [(camera, slot, count) for camera, slot, count in session.execute(query.group_by("slot", "camera"))]


def gaps(store: Store, since: datetime, until: datetime, limit: int) -> Sequence[tuple[int, str, datetime, datetime]]:
    """Id, camera, start and end of the latest stretches in which a camera could not see."""
    query = (
        select(StoredEvent.id, StoredEvent.camera, StoredEvent.start, StoredEvent.end)
        .where(StoredEvent.kind == "camera", StoredEvent.start < until, StoredEvent.end >= since)
        .order_by(StoredEvent.start.desc())
    )
    with store.session() as session:
        return [(event_id, camera, start, end) for event_id, camera, start, end in session.execute(query.limit(limit))]


def verdict_counts(store: Store, since: datetime, step: timedelta) -> Sequence[tuple[str, str, str, int, int]]:
    """Camera, rule, verdict, step from `since`, and how many events there are of each."""
    groups = StoredEvent.camera, StoredEvent.rule, StoredEvent.verdict
    query = select(*groups, _slot(since, step), func.count()).where(StoredEvent.start >= since, StoredEvent.rule != "")
    with store.session() as session:
        rows = session.execute(query.group_by(*groups, "slot"))
        return [(camera, rule, verdict, slot, count) for camera, rule, verdict, slot, count in rows]
