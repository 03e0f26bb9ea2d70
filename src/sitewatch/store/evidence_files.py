"""An event's files. A row names a file only after the file is whole, and forgets it before the file is removed."""

import errno
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import delete, update

from sitewatch.core.footage import ClipIndex, Snapshot
from sitewatch.files.atomic import replacing, write_whole
from sitewatch.store.database import Store
from sitewatch.store.schema import IndexedPerson, StoredEvent

RESERVE_BYTES = 200_000_000
"""Evidence never takes the last of the disk, so that events and verdicts can still be recorded."""


class EvidenceFiles:
    def __init__(self, store: Store, event: StoredEvent) -> None:
        self._store = store
        self._event = event
        self.folder = store.folder / "evidence" / f"{event.stored:%Y-%m-%d}" / event.key
        self.clip = self.folder / "clip.mp4"
        self.index = self.folder / "frames.json"
        self.picture, self.plain = self._pictures(event.shot or 0)

    def _pictures(self, shot: int) -> tuple[Path, Path]:
        """Names the pictures by number, so that a kill cannot pair one moment's picture with another's boxes."""
        return self.folder / f"picture-{shot}.jpg", self.folder / f"plain-{shot}.jpg"

    def add_snapshot(self, snapshot: Snapshot) -> None:
        number = (self._event.shot or 0) + 1
        self._make_room()
        for path, content in zip(self._pictures(number), (snapshot.marked, snapshot.plain), strict=True):
            write_whole(path, content)
        older = [path for path in (self.picture, self.plain) if path.exists()]
        self._record(
            older, shot=number, peak=snapshot.taken, box=snapshot.box, size=snapshot.size, people=snapshot.people
        )

    def add_clip(self, write: Callable[[Path], ClipIndex]) -> None:
        """Gives the event a clip of its own, as an imported event needs. Live events share their camera's segments."""
        self._make_room()
        with replacing(self.clip) as partial:
            index = write(partial)
            write_whole(self.index, json.dumps({"times": index.times, "people": index.people}, separators=(",", ":")))
        self._record([], clip_start=index.start, clip_end=index.start + timedelta(seconds=index.times[-1]))

    def remove(self) -> bool:
        """Removes the evidence, unless the event has been put on hold meanwhile."""
        unheld = update(StoredEvent).where(StoredEvent.id == self._event.id, ~StoredEvent.held)
        forgetting = unheld.values(shot=None, indexed_shot=0, clip_start=None, clip_end=None)
        with self._store.session() as session:
            if not session.connection().execute(forgetting).rowcount:
                return False
            session.execute(delete(IndexedPerson).filter_by(event_id=self._event.id))
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)
        self._record([])
        return True

    def _make_room(self) -> None:
        require_room(self._store.folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def _record(self, outdated: list[Path], **values: object) -> None:
        size = sum(path.stat().st_size for path in self.folder.glob("*") if path not in outdated)
        with self._store.session() as session:
            session.execute(update(StoredEvent).where(StoredEvent.id == self._event.id).values(bytes=size, **values))
        for path in outdated:
            path.unlink()


def require_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < RESERVE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
