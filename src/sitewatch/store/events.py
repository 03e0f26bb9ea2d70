"""Recording events."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import select, update

from sitewatch.events.service_kinds import NOTICES
from sitewatch.store import corrections, pauses
from sitewatch.store.database import Store
from sitewatch.store.schema import Notification, StoredEvent, now

Verdict = Literal["unreviewed", "confirmed", "dismissed"]
PICTURE_WAIT = timedelta(seconds=5)
"""The longest that a notification waits for its event's picture."""


def record(store: Store, key: str, values: Mapping[str, Any], receivers: Iterable[str] = ()) -> StoredEvent:
    """Adds or updates an event. Its notifications are queued in the same transaction, once nothing silences it."""
    with store.session() as session:
        stored = session.scalar(select(StoredEvent).filter_by(key=key))
        event = stored or StoredEvent(key=key)
        for name, value in values.items():
            setattr(event, name, value)
        if not stored or event.silenced:  # A silenced event may yet grow strong enough. One that is out stays out.
            event.silenced = corrections.silences(session, event)
            session.add(event)
            session.flush()
            held_back = event.silenced or (event.kind not in NOTICES and pauses.is_snoozed(session, event.camera))
            for name in () if held_back else receivers:
                session.add(Notification(event_id=event.id, receiver=name, due=now() + PICTURE_WAIT))
        return event


def by_id(store: Store, event_id: int) -> StoredEvent | None:
    with store.session() as session:
        return session.get(StoredEvent, event_id)


def by_key(store: Store, key: str) -> StoredEvent | None:
    with store.session() as session:
        return session.scalar(select(StoredEvent).filter_by(key=key))


def open_keys(store: Store) -> set[str]:
    with store.session() as session:
        return set(session.scalars(select(StoredEvent.key).where(StoredEvent.open)))


def close_abandoned(store: Store, before: datetime, camera: str | None = None) -> None:
    """Ends the events that a worker left open when it died, at the moment when they were last seen."""
    abandoned = update(StoredEvent).where(StoredEvent.open, StoredEvent.stored <= before).values(open=False)
    with store.session() as session:
        session.execute(abandoned if camera is None else abandoned.where(StoredEvent.camera == camera))


def imported_from(store: Store, camera: str, source: str) -> list[StoredEvent]:
    query = select(StoredEvent).filter_by(camera=camera).where(StoredEvent.origin.startswith(source, autoescape=True))
    with store.session() as session:
        return list(session.scalars(query))
