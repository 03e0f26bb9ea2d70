"""The store: a folder of evidence, and a database that is SQLite in that folder unless a URL names another."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url
from sqlalchemy.orm import Session

from sitewatch.core.errors import SettingsError, StoreError

DATABASE_FILE = "sitewatch.db"
TIMEOUT_SECONDS = 10


class Store:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.folder = folder.absolute()
        self.url = url
        self.engine = _postgres(url) if url else _sqlite(self.folder / DATABASE_FILE)

    @classmethod
    def open(cls, folder: Path, url: str | None = None) -> "Store":
        """Makes the store if it is new, and brings its tables up to this version."""
        from sitewatch.store.migrations import migrate  # Camera workers have no need of Alembic.

        store = cls(folder, url)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(f"{folder}: cannot be used as a folder: {error.strerror}") from None
        if hasattr(os, "geteuid") and any(each.stat().st_uid != os.geteuid() for each in folder.glob("spool")):
            raise SettingsError(
                f"{folder} is served by another user, who could not delete your files; run this as them"
            )
        database = folder / DATABASE_FILE
        if not url and any(folder.glob("evidence/*/*")) and not (database.exists() and database.stat().st_size):
            raise SettingsError(
                f"{database} is missing or empty, but its evidence is there; restore a backup into a new folder, "
                f"or to start afresh, move {folder / 'evidence'} away"
            )
        with store.session() as session:
            migrate(session.connection())
        return store

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Opens one transaction. The rows that it loads can still be read after it."""
        try:
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                yield session
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"the database cannot be used: {cause}") from None

    def close(self) -> None:
        self.engine.dispose()


def _sqlite(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": TIMEOUT_SECONDS})

    @event.listens_for(engine, "connect")
    def _configure(connection: Any, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        connection.create_function("lower", 1, str.lower, deterministic=True)  # SQLite's own knows only ASCII.

    return engine


def _postgres(text: str) -> Engine:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    # With a bare @ in the password, the rest of it would be taken for the host, and shown in errors.
    if url is None or not re.match(r"postgres(ql)?\b", url.drivername) or text.count("@") > 1:
        raise SettingsError("database: give a URL such as postgresql://user:${PASSWORD}@host/name, or none for SQLite")
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            connect_args={"connect_timeout": TIMEOUT_SECONDS, "client_encoding": "utf8"},
        )
    except ImportError:
        raise SettingsError(
            'PostgreSQL needs psycopg; in a clone of Sitewatch, run: pip install ".[postgres]"'
        ) from None
