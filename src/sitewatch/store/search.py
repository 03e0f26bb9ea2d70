"""Finding and counting events. Lists and timelines need only one index, however many events there are."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from sqlalchemy import BigInteger, ColumnElement, Text, cast, func, select, tuple_, type_coerce

from sitewatch.events.totals import COUNTED_KINDS, Tally, hour_of
from sitewatch.store.database import Store
from sitewatch.store.events import Verdict
from sitewatch.store.schema import StoredEvent, milliseconds

_START = type_coerce(StoredEvent.start, BigInteger)
_QUARTER_HOUR = timedelta(minutes=15)
"""Every time zone's hours begin on one."""
_EPOCH = datetime.fromtimestamp(0, UTC)
Place = tuple[int, int]
"""An event's place in the list: its start in milliseconds, and its id."""


@dataclass(frozen=True)
class Filter:
    camera: str | None = None
    kind: str | None = None
    severity: str | None = None
    verdict: Verdict | None = None
    held: bool | None = None
    since: datetime | None = None
    until: datetime | None = None
    silenced: bool | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        equal = {name: getattr(self, name) for name in ("camera", "kind", "severity", "verdict", "held", "silenced")}
        return [
            *(getattr(StoredEvent, name) == value for name, value in equal.items() if value is not None),
            *([StoredEvent.start >= self.since] if self.since else []),
            *([StoredEvent.start < self.until] if self.until else []),
        ]


def place_of(event: StoredEvent) -> Place:
    return milliseconds(event.start), event.id


def find(store: Store, wanted: Filter, limit: int, past: Place | None = None, newer: bool = False) -> list[StoredEvent]:
    """Lists events from `past` on, the newest first. With `newer`, it goes the other way."""
    query = select(StoredEvent).where(*wanted.conditions()).limit(limit)
    place = tuple_(_START, StoredEvent.id)
    order = [StoredEvent.start, StoredEvent.id]
    if past:
        query = query.where(place > past if newer else place < past)
    with store.session() as session:
        return list(session.scalars(query.order_by(*(column if newer else column.desc() for column in order))))


def _slot(since: datetime, step: timedelta) -> ColumnElement[int]:
    return ((_START - milliseconds(since)) // max(1, step // timedelta(milliseconds=1))).label("slot")


def counts(store: Store, wanted: Filter, step: timedelta) -> Sequence[tuple[str, int, int]]:
    """Counts the events that start on each camera in each step from `wanted.since`."""
    assert wanted.since
    query = select(StoredEvent.camera, _slot(wanted.since, step), func.count()).where(*wanted.conditions())
    with store.session() as session:
        return [(camera, slot, count) for camera, slot, count in session.execute(query.group_by("slot", "camera"))]


def gaps(store: Store, since: datetime, until: datetime, limit: int) -> Sequence[tuple[int, str, datetime, datetime]]:
    """Gives id, camera, start and end of the latest stretches in which a camera could not see."""
    query = (
        select(StoredEvent.id, StoredEvent.camera, StoredEvent.start, StoredEvent.end)
        .where(StoredEvent.kind == "camera", StoredEvent.start < until, StoredEvent.end >= since)
        .order_by(StoredEvent.start.desc())
    )
    with store.session() as session:
        return [(event_id, camera, start, end) for event_id, camera, start, end in session.execute(query.limit(limit))]


def verdict_counts(store: Store, since: datetime, step: timedelta) -> Sequence[tuple[str, str, str, int, int, int]]:
    """Counts events by camera, rule id, verdict and step from `since`. Each count is followed by its latest event."""
    groups = StoredEvent.camera, StoredEvent.rule_id, StoredEvent.verdict
    query = select(*groups, _slot(since, step), func.count(), func.max(StoredEvent.id))
    with store.session() as session:
        rows = session.execute(
            query.where(StoredEvent.start >= since, StoredEvent.rule != "").group_by(*groups, "slot")
        )
        return [(camera, rule, verdict, slot, count, last) for camera, rule, verdict, slot, count, last in rows]


def rule_texts(store: Store, event_ids: Sequence[int]) -> dict[int, str]:
    with store.session() as session:
        rows = session.execute(select(StoredEvent.id, StoredEvent.rule).where(StoredEvent.id.in_(event_ids)))
        return {event_id: rule for event_id, rule in rows}  # noqa: C416


def hourly_totals(store: Store, wanted: Filter, zone: tzinfo) -> Counter[tuple[datetime, Tally]]:
    """Counts the events of the counted kinds by local hour. One that was dismissed did not happen."""
    groups = StoredEvent.camera, StoredEvent.kind, StoredEvent.rule_id, cast(StoredEvent.details, Text)
    query = select(*groups, _slot(_EPOCH, _QUARTER_HOUR), func.count()).group_by(*groups, "slot")
    query = query.where(StoredEvent.kind.in_(COUNTED_KINDS), StoredEvent.verdict != "dismissed", *wanted.conditions())
    totals: Counter[tuple[datetime, Tally]] = Counter()
    with store.session() as session:
        for camera, kind, rule_id, details, slot, count in session.execute(query):
            tally = Tally.of(camera, kind, rule_id, json.loads(details))
            totals[hour_of(_EPOCH + slot * _QUARTER_HOUR, zone), tally] += count
    return totals
