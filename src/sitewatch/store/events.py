"""Recording events, and what people make of them."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import select, update

from sitewatch.store import corrections
from sitewatch.store.database import Store
from sitewatch.store.schema import LogEntry, Notification, StoredEvent, now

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
            for name in () if event.silenced else receivers:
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


def review(store: Store, event_id: int, account: str, changes: Mapping[str, Any]) -> StoredEvent | None:
    """Changes any of `verdict`, `note` and `held`, and logs who did."""
    with store.session() as session:
        if event := session.get(StoredEvent, event_id):
            for name, value in changes.items():
                if getattr(event, name) != value:
                    setattr(event, name, value)
                    action, detail = ("hold" if value else "release", "") if name == "held" else (name, value)
                    session.add(LogEntry(account=account, action=action, event_id=event_id, detail=detail))
                    if name == "verdict":
                        event.verdict_by = account
                        event.verdict_at = now()
                        event.silenced &= value != "confirmed"
                        corrections.learn(session, event, account)
        return event
