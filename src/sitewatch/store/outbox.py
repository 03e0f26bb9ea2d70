"""The queue of notifications. One leaves it only when its receiver has taken it, or its event has expired."""

from datetime import datetime

from sqlalchemy import delete, func, select, update

from sitewatch.store.database import Store
from sitewatch.store.events import PICTURE_WAIT
from sitewatch.store.schema import Notification, StoredEvent, now


def next_due(store: Store, receiver: str) -> StoredEvent | None:
    """A new event's notification is due as soon as its picture is there."""
    pictured = StoredEvent.shot.is_not(None) & (Notification.due <= now() + PICTURE_WAIT)
    query = select(StoredEvent).join(Notification).where(Notification.receiver == receiver)
    with store.session() as session:
        return session.scalar(query.where((Notification.due <= now()) | pictured).order_by(Notification.due).limit(1))


def delivered(store: Store, receiver: str, event_id: int) -> None:
    with store.session() as session:
        session.execute(delete(Notification).filter_by(receiver=receiver, event_id=event_id))


def postpone(store: Store, receiver: str, event_id: int, due: datetime) -> None:
    with store.session() as session:
        session.execute(update(Notification).filter_by(receiver=receiver, event_id=event_id).values(due=due))


def waiting(store: Store) -> dict[str, int]:
    with store.session() as session:
        rows = session.execute(select(Notification.receiver, func.count()).group_by(Notification.receiver))
        return {receiver: count for receiver, count in rows}  # noqa: C416
