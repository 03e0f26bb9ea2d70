"""Events that tell of the watching itself: a gap, a degraded camera, or a change of settings."""

import uuid
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.schema import now


class Notices:
    """Each open one goes by a name, such as `gap`."""

    def __init__(self, store: Store, writer: DatabaseWriter, camera: str) -> None:
        self._record: Callable[..., None] = lambda *arguments: writer.submit(partial(events.record, store, *arguments))
        self._camera = camera
        self._open: dict[str, tuple[str, dict[str, object]]] = {}

    def begin(self, name: str, kind: str, reason: str, receivers: Sequence[str], start: datetime | None = None) -> None:
        """If it is open already, it only goes on."""
        values = {"camera": self._camera, "kind": kind, "start": start or now(), "reason": reason}
        key, values = self._open.setdefault(name, (uuid.uuid4().hex, values))
        self._record(key, values | {"end": now(), "open": True}, receivers)

    def end(self, name: str) -> None:
        if notice := self._open.pop(name, None):
            self._record(notice[0], notice[1] | {"end": now(), "open": False})

    @property
    def names(self) -> set[str]:
        return set(self._open)
