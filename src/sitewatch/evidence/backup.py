"""A whole store as one zip: its tables as an SQLite file, whichever database holds them, and its files."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import delete, func, insert, select, text, update
from sqlalchemy.orm import Session

from sitewatch.core.errors import InputError, SettingsError
from sitewatch.evidence.manifest import verify_zip, write_zip
from sitewatch.files.atomic import replacing
from sitewatch.store.database import DATABASE_FILE, Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import IndexedPerson, StoredEvent, Table
from sitewatch.store.segments import VIDEO_FOLDER

_FOLDERS = ("certificates", "evidence", "motion", "sentences", "spool", VIDEO_FOLDER, "views")


def back_up(store: Store, out: Path) -> None:
    """The tables are those of one moment, so the service may be running."""
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch, replacing(out) as partial:
        with closing(Store.open(Path(scratch))) as copy:
            _copy_tables(store, copy)

        def files() -> Iterator[tuple[str, bytes | Path]]:
            yield DATABASE_FILE, Path(scratch, DATABASE_FILE)
            for path in (path for folder in _FOLDERS for path in (store.folder / folder).rglob("[!.]*")):
                with suppress(FileNotFoundError, IsADirectoryError):  # Retention goes on meanwhile.
                    yield path.relative_to(store.folder).as_posix(), path.read_bytes()

        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            write_zip(file, files())


def restore(backup: Path, folder: Path, url: str | None) -> None:
    """Fills a new store. With a `url`, the tables go into that database, which must be empty."""
    if folder.exists() and any(folder.iterdir()):
        raise SettingsError(f"{folder} is not empty; restore into a new folder")
    verify_zip(backup)
    with zipfile.ZipFile(backup) as archive, closing(Store.open(folder, url)) as store:
        if DATABASE_FILE not in archive.namelist():
            raise InputError(f"{backup}: it is not from 'sitewatch backup'")
        with store.session() as session:
            if any(session.scalar(select(func.count()).select_from(table)) for table in Table.metadata.sorted_tables):
                raise SettingsError("the database already holds a store; restore into an empty one")
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            archive.extractall(scratch)
            with closing(Store.open(Path(scratch))) as copy:  # This also migrates the backup of an earlier version.
                _unlist_missing_files(copy)
                _copy_tables(copy, store)
            for name in (name for name in _FOLDERS if Path(scratch, name).exists()):
                shutil.move(Path(scratch, name), folder / name)


def _copy_tables(source: Store, target: Store) -> None:
    with source.session() as reading, target.session() as writing:
        if source.url:
            reading.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        else:  # The driver would let each query see a later moment.
            reading.execute(text("BEGIN"))
        for table in Table.metadata.sorted_tables:
            for rows in reading.execute(select(table).execution_options(yield_per=1000)).mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in rows])
            if table.autoincrement_column is not None:
                _continue_ids(table.name, reading, source, writing, target)


def _continue_ids(table: str, reading: Session, source: Store, writing: Session, target: Store) -> None:
    """Carries over the last id that was ever given, so that none comes to mean another row."""
    sequence = "pg_get_serial_sequence(:name, 'id')"
    ask = (
        f"SELECT pg_sequence_last_value({sequence})"
        if source.url
        else "SELECT seq FROM sqlite_sequence WHERE name = :name"
    )
    if not (last := reading.scalar(text(ask), {"name": table})):
        return
    values = {"name": table, "last": last}
    if target.url:
        writing.execute(text(f"SELECT setval({sequence}, :last)"), values)
    else:
        writing.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        writing.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)


def _unlist_missing_files(store: Store) -> None:
    """An open event may have had its picture replaced, and an old one its evidence removed, during the backup."""
    with store.session() as session:
        for event in session.scalars(select(StoredEvent).where(StoredEvent.bytes > 0)).all():
            evidence = EvidenceFiles(store, event)
            lost: dict[str, int | None] = {}
            if not (evidence.picture.exists() and evidence.plain.exists()):
                lost |= {"shot": None, "indexed_shot": 0}
                session.execute(delete(IndexedPerson).filter_by(event_id=event.id))
            if not event.segmented and not (evidence.clip.exists() and evidence.index.exists()):
                lost |= {"clip_start": None, "clip_end": None}
            if lost:
                # Through the session, each of these would look at every event that is loaded.
                session.connection().execute(update(StoredEvent).filter_by(id=event.id).values(lost))
