"""The receivers that were added on the page."""

from typing import Any

from sqlalchemy import delete, select

from sitewatch.store.database import Store
from sitewatch.store.schema import StoredReceiver


def added(store: Store) -> dict[str, StoredReceiver]:
    with store.session() as session:
        return {row.name: row for row in session.scalars(select(StoredReceiver).order_by(StoredReceiver.id))}


def save(store: Store, name: str, settings: dict[str, Any]) -> None:
    with store.session() as session:
        row = session.scalar(select(StoredReceiver).filter_by(name=name)) or StoredReceiver(name=name)
        row.settings = settings
        session.add(row)


def remove(store: Store, name: str) -> None:
    with store.session() as session:
        session.execute(delete(StoredReceiver).filter_by(name=name))
