"""Finding and counting events. Lists and timelines need only one index, however many events there are."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, get_args

from sqlalchemy import BigInteger, ColumnElement, Text, cast, false, func, literal_column, select, tuple_, type_coerce
from sqlalchemy.orm import aliased

from sitewatch.events.totals import COUNTED_KINDS, Tally, hour_of
from sitewatch.store.database import Store
from sitewatch.store.events import Verdict
from sitewatch.store.schema import StoredEvent, milliseconds, now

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
    zone: str | None = None
    rule_id: str | None = None
    note: str | None = None
    """Words that its note must hold, in any case."""
    starting: bool = False
    """Whether an event must start after `since`. Otherwise it need only last until then."""
    among: Collection[str] | None = None
    """The only cameras whose events may be given."""
    judged_since: datetime | None = None
    """An event that was judged since then passes, whatever `verdict` asks for."""

    def conditions(self) -> list[ColumnElement[bool]]:
        equal = ("camera", "kind", "severity", "held", "silenced", "zone", "rule_id")
        found = [getattr(StoredEvent, name) == value for name in equal if (value := getattr(self, name)) is not None]
        if self.verdict:
            lately = StoredEvent.verdict_at >= self.judged_since if self.judged_since else false()
            found.append((StoredEvent.verdict == self.verdict) | lately)
        if self.since and self.starting:
            found.append(StoredEvent.start >= self.since)
        elif self.since:
            found.append((StoredEvent.end >= self.since) | (StoredEvent.open if self.since <= now() else false()))
        if self.until:
            found.append(StoredEvent.start < self.until)
        if self.among is not None:
            found.append(StoredEvent.camera.in_(self.among))
        if self.note:
            noted = aliased(StoredEvent)
            words = (func.lower(noted.note).contains(word, autoescape=True) for word in self.note.lower().split())
            found.append(StoredEvent.id.in_(select(noted.id).where(noted.note != literal_column("''"), *words)))
        return found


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


def count(store: Store, wanted: Filter) -> int:
    with store.session() as session:
        return session.scalar(select(func.count()).select_from(StoredEvent).where(*wanted.conditions())) or 0


def _starting(wanted: Filter) -> list[ColumnElement[bool]]:
    """Whatever is counted by time counts an event once, at its start."""
    return replace(wanted, starting=True).conditions()


def _slot(since: datetime, step: timedelta) -> ColumnElement[int]:
    return ((_START - milliseconds(since)) // max(1, step // timedelta(milliseconds=1))).label("slot")


def counts(store: Store, wanted: Filter, step: timedelta) -> Sequence[tuple[str, int, int]]:
    """Counts the events that start on each camera in each step from `wanted.since`."""
    assert wanted.since
    query = select(StoredEvent.camera, _slot(wanted.since, step), func.count()).where(*_starting(wanted))
    with store.session() as session:
        return [(camera, slot, count) for camera, slot, count in session.execute(query.group_by("slot", "camera"))]


def gaps(store: Store, wanted: Filter, limit: int) -> list[tuple[int, str, datetime, datetime]]:
    """Gives id, camera, start and end of the latest stretches in which a camera could not see."""
    faults = Filter(wanted.camera, since=wanted.since, until=wanted.until, among=wanted.among)
    query = select(StoredEvent.id, StoredEvent.camera, StoredEvent.start, StoredEvent.end, StoredEvent.open)
    query = query.where(StoredEvent.kind == literal_column("'camera'"))  # As a literal, it matches their own index.
    with store.session() as session:
        rows = session.execute(query.where(*faults.conditions()).order_by(StoredEvent.start.desc()).limit(limit))
        return [(event_id, camera, start, now() if going else end) for event_id, camera, start, end, going in rows]


def verdict_counts(store: Store, wanted: Filter, step: timedelta) -> list[tuple[str, str, int, Counter[str], int]]:
    """Counts the verdicts of rules' events by camera, rule id and step. The counts are followed by the latest event."""
    assert wanted.since
    query = select(StoredEvent.camera, StoredEvent.rule_id, _slot(wanted.since, step), func.max(StoredEvent.id))
    query = query.add_columns(*(func.count().filter(StoredEvent.verdict == verdict) for verdict in get_args(Verdict)))
    query = query.where(*_starting(wanted), StoredEvent.rule_id != "").group_by("slot", "camera", "rule_id")
    with store.session() as session:
        rows: Sequence[Any] = session.execute(query).all()
    return [
        (camera, rule_id, slot, Counter(dict(zip(get_args(Verdict), counts, strict=True))), last)
        for camera, rule_id, slot, last, *counts in rows
    ]


def review_counts(store: Store, wanted: Filter) -> Sequence[tuple[str, str, str, int, float]]:
    """Counts events by camera, kind and verdict. Each count is followed by its events' summed seconds to a verdict."""
    groups = StoredEvent.camera, StoredEvent.kind, StoredEvent.verdict
    waited = func.sum(type_coerce(StoredEvent.verdict_at, BigInteger) - _START)
    with store.session() as session:
        rows = session.execute(select(*groups, func.count(), waited).where(*_starting(wanted)).group_by(*groups))
        return [
            (camera, kind, verdict, count, float(total or 0) / 1000) for camera, kind, verdict, count, total in rows
        ]


def rule_texts(store: Store, event_ids: Sequence[int]) -> dict[int, str]:
    with store.session() as session:
        rows = session.execute(select(StoredEvent.id, StoredEvent.rule).where(StoredEvent.id.in_(event_ids)))
        return {event_id: rule for event_id, rule in rows}  # noqa: C416


def hourly_totals(store: Store, wanted: Filter, zone: tzinfo) -> Counter[tuple[datetime, Tally]]:
    """Counts the events of the counted kinds by local hour. One that was dismissed did not happen."""
    groups = StoredEvent.camera, StoredEvent.kind, StoredEvent.rule_id, cast(StoredEvent.details, Text)
    query = select(*groups, _slot(_EPOCH, _QUARTER_HOUR), func.count()).group_by(*groups, "slot")
    query = query.where(StoredEvent.kind.in_(COUNTED_KINDS), StoredEvent.verdict != "dismissed", *_starting(wanted))
    totals: Counter[tuple[datetime, Tally]] = Counter()
    with store.session() as session:
        for camera, kind, rule_id, details, slot, count in session.execute(query):
            tally = Tally.of(camera, kind, rule_id, json.loads(details))
            totals[hour_of(_EPOCH + slot * _QUARTER_HOUR, zone), tally] += count
    return totals
