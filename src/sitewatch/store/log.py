"""Who looked at what, and who decided or changed what."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select

from sitewatch.store.database import Store
from sitewatch.store.schema import LogEntry, StoredEvent, now

ONE_VIEWING = timedelta(minutes=5)
"""A page and its pictures, or a live view, are many requests. Those this close together are one entry."""
SERVICE = "Sitewatch"
TERMINAL = "Terminal"
"""Whom the log names for the service and for commands. No account is called so, since their names are in lower case."""


@dataclass(frozen=True)
class Filter:
    account: str | None = None
    action: str | None = None
    camera: str | None = None
    event_id: int | None = None
    among: Collection[str] | None = None
    """The only cameras whose entries may be given."""


def write(
    store: Store,
    account: str,
    action: str,
    event: StoredEvent | None = None,
    detail: str = "",
    camera: str = "",
    old: str = "",
    new: str = "",
) -> None:
    about = {"event_id": event.id, "camera": event.camera} if event else {"camera": camera}
    with store.session() as session:
        session.add(LogEntry(account=account, action=action, detail=detail, old=old, new=new, **about))


def write_once(
    store: Store,
    account: str,
    action: str,
    event: StoredEvent | None = None,
    detail: str = "",
    camera: str = "",
) -> None:
    """Writes an entry unless the same one was written just now."""
    if not has(store, account, action, detail, ONE_VIEWING, event.id if event else None):
        write(store, account, action, event, detail, camera)


def has(store: Store, account: str, action: str, detail: str, within: timedelta, event_id: int | None = None) -> bool:
    same = select(LogEntry.id).filter_by(account=account, action=action, event_id=event_id, detail=detail)
    with store.session() as session:
        return bool(session.scalar(same.where(LogEntry.at > now() - within).limit(1)))


def latest(store: Store, limit: int, before: int | None = None, wanted: Filter | None = None) -> list[LogEntry]:
    query = select(LogEntry).order_by(LogEntry.id.desc()).limit(limit)
    wanted = wanted or Filter()
    query = query.filter_by(**{name: value for name, value in vars(wanted).items() if value and name != "among"})
    if before:
        query = query.where(LogEntry.id < before)
    if wanted.among is not None:
        query = query.where(LogEntry.camera.in_(wanted.among))
    with store.session() as session:
        return list(session.scalars(query))
