"""The queues of notifications. One leaves its queue when its receiver has taken it, or it is given up."""

from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import aliased

from sitewatch.events.service_kinds import ENDS
from sitewatch.store.database import Store
from sitewatch.store.events import PICTURE_WAIT
from sitewatch.store.schema import Notification, StoredEvent, now


def next_due(store: Store, queue: str, in_flight: Collection[int] = ()) -> tuple[StoredEvent, int] | None:
    """Gives an event, and how often it has been tried. A new one is due as soon as its picture is there."""
    pictured = StoredEvent.shot.is_not(None) & (Notification.attempts == 0) & (Notification.due <= now() + PICTURE_WAIT)
    query = select(StoredEvent, Notification.attempts).join(Notification).where(Notification.receiver == queue)
    query = query.where((Notification.due <= now()) | pictured, StoredEvent.id.not_in(in_flight))
    if queue.endswith(ENDS):  # An end waits until its event is over, and its start has been told.
        start = aliased(Notification)
        untold = select(start.event_id).where(start.receiver == queue.removesuffix(ENDS))
        query = query.where(~StoredEvent.open, StoredEvent.id.not_in(untold))
    with store.session() as session:
        row = session.execute(query.order_by(Notification.attempts, Notification.due).limit(1)).first()
        return (row[0], row[1]) if row else None


def remove(store: Store, queue: str, event_id: int) -> None:
    with store.session() as session:
        session.execute(delete(Notification).filter_by(receiver=queue, event_id=event_id))


def postpone(store: Store, queue: str, event_id: int, due: datetime) -> None:
    """Counts a failed attempt."""
    failed = update(Notification).filter_by(receiver=queue, event_id=event_id)
    with store.session() as session:
        session.execute(failed.values(due=due, attempts=Notification.attempts + 1))


def hasten(store: Store, queue: str) -> None:
    """Makes all that have failed due now, for a receiver that may be back."""
    with store.session() as session:
        session.execute(
            update(Notification).filter_by(receiver=queue).where(Notification.attempts > 0).values(due=now())
        )


def rename(store: Store, queues: Mapping[str, str]) -> None:
    with store.session() as session:
        for old, new in (pair for pair in queues.items() if pair[0] != pair[1]):
            session.execute(update(Notification).filter_by(receiver=old).values(receiver=new))


def empty(store: Store, queue: str) -> None:
    with store.session() as session:
        session.execute(delete(Notification).where(Notification.receiver.in_([queue, queue + ENDS])))


def waiting(store: Store) -> dict[str, int]:
    with store.session() as session:
        rows = session.execute(select(Notification.receiver, func.count()).group_by(Notification.receiver))
        return {receiver: count for receiver, count in rows}  # noqa: C416
