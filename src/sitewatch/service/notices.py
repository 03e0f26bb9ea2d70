"""Events that tell of the watching itself: a gap, a degraded camera, or a change of settings."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.schema import now


class Notices:
    """Each open one goes by a name, such as `gap`."""

    def __init__(self, store: Store, writer: DatabaseWriter, camera: str) -> None:
        self._store = store
        self._writer = writer
        self._camera = camera
        self._open: dict[str, tuple[str, dict[str, object]]] = {}

    def begin(self, name: str, kind: str, reason: str, receivers: Sequence[str], start: datetime | None = None) -> None:
        """If it is open already, it only goes on."""
        values = {"camera": self._camera, "kind": kind, "start": start or now(), "reason": reason}
        key, values = self._open.setdefault(name, (uuid.uuid4().hex, values))
        self._save(key, values, receivers, is_open=True)

    def end(self, name: str) -> None:
        if name in self._open:
            key, values = self._open.pop(name)
            self._save(key, values, (), is_open=False)

    @property
    def names(self) -> set[str]:
        return set(self._open)

    def _save(self, key: str, values: Mapping[str, object], receivers: Sequence[str], is_open: bool) -> None:
        """Hands the notice, as lasting until now, to the thread that writes to the database."""
        columns = {**values, "end": now(), "open": is_open}
        self._writer.submit(partial(events.record, self._store, key, columns, receivers))
