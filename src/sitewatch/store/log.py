"""Who looked at what, and who decided what."""

from datetime import timedelta

from sqlalchemy import select

from sitewatch.store.database import Store
from sitewatch.store.schema import LogEntry, now

ONE_VIEWING = timedelta(minutes=5)
"""A page and its pictures, or a live view, are many requests. Those this close together are one entry."""


def write(store: Store, account: str, action: str, event_id: int | None = None, detail: str = "") -> None:
    with store.session() as session:
        session.add(LogEntry(account=account, action=action, event_id=event_id, detail=detail))


def viewed(store: Store, account: str, event_id: int | None = None, detail: str = "") -> None:
    same = select(LogEntry.id).filter_by(account=account, action="view", event_id=event_id, detail=detail)
    with store.session() as session:
        logged = session.scalar(same.where(LogEntry.at > now() - ONE_VIEWING).limit(1))
    if not logged:
        write(store, account, "view", event_id, detail)


def latest(store: Store, limit: int, before: int | None = None, event_id: int | None = None) -> list[LogEntry]:
    query = select(LogEntry).order_by(LogEntry.id.desc()).limit(limit)
    if before:
        query = query.where(LogEntry.id < before)
    with store.session() as session:
        return list(session.scalars(query.filter_by(event_id=event_id) if event_id else query))
