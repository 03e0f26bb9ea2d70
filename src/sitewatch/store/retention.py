"""Forgetting. Events that are on hold, or still going on, are always spared."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select

from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import Credential, LogEntry, StoredEvent, now

_BATCH = 200


def evidence_bytes(store: Store) -> int:
    with store.session() as session:
        return int(session.scalar(select(func.sum(StoredEvent.bytes))) or 0)


def forget_old_events(store: Store, age: timedelta, camera: str | None = None) -> None:
    """Age counts from when an event was stored, so an old recording's events do not vanish as they are imported."""
    while batch := _oldest(store, StoredEvent.stored < now() - age, camera):
        for event in batch:
            if EvidenceFiles(store, event).remove():
                with store.session() as session:
                    session.execute(delete(StoredEvent).filter_by(id=event.id, held=False))


def trim_evidence(store: Store, most_bytes: float, camera: str | None = None) -> int:
    """Removes the oldest pictures and clips, but not their events. Returns the bytes that are left."""
    total = evidence_bytes(store)
    while total > most_bytes and (batch := _oldest(store, StoredEvent.bytes > 0, camera)):
        for event in batch:
            if total > most_bytes and EvidenceFiles(store, event).remove():
                total -= event.bytes
    return total


def forget_old_log(store: Store, age: timedelta) -> None:
    held = select(StoredEvent.id).where(StoredEvent.id == LogEntry.event_id, StoredEvent.held).exists()
    with store.session() as session:
        session.execute(delete(LogEntry).where(LogEntry.at < now() - age, ~held))
        session.execute(delete(Credential).where(Credential.expires < now()))


def _oldest(store: Store, condition: ColumnElement[bool], camera: str | None) -> list[StoredEvent]:
    query = select(StoredEvent).where(condition, ~StoredEvent.held, ~StoredEvent.open)
    if camera is not None:
        query = query.filter_by(camera=camera)
    with store.session() as session:
        return list(session.scalars(query.order_by(StoredEvent.stored).limit(_BATCH)))
