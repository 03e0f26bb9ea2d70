"""The chores of a store that runs for months: retention, unfinished clips, and an eye on the disk."""

import logging
import uuid
from collections.abc import Sequence
from datetime import timedelta

from sitewatch.config.site import DISK_KIND
from sitewatch.config.site_file import Retention
from sitewatch.evidence.clips import cut_leftovers
from sitewatch.store import events, retention
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import require_room
from sitewatch.store.schema import now

RETENTION_INTERVAL = timedelta(minutes=1)
FULL_DISK = "The disk is full, so events are being recorded without pictures or clips"
_LOG = logging.getLogger(__name__)


class Housekeeping:
    def __init__(self, store: Store, limits: Retention, receivers: Sequence[str], only_camera: str | None) -> None:
        """`receivers` are told of a full disk. With `only_camera`, nothing of any other is ever removed."""
        self._store = store
        self._limits = limits
        self._receivers = receivers
        self._only_camera = only_camera
        self.evidence_bytes = 0
        self.disk_full = False
        self._undeletable: str | None = None
        self._retained = now() - RETENTION_INTERVAL
        self._alert = uuid.uuid4().hex, now()

    @property
    def problems(self) -> list[str]:
        over = self.evidence_bytes > 1.05e9 * self._limits.gigabytes
        held = "Events on hold take more room than retention.gigabytes allows" if over else None
        return [text for text in (FULL_DISK if self.disk_full else None, self._undeletable or held) if text]

    def do_chores(self) -> None:
        if abs(now() - self._retained) >= RETENTION_INTERVAL:
            self._retained = now()
            self._apply_retention()
        self._watch_disk()
        if not self.disk_full:
            cut_leftovers(self._store)

    def _apply_retention(self) -> None:
        store = self._store
        limits = self._limits
        expired = retention.forget_old_events(store, timedelta(days=limits.days), self._only_camera)
        trimmed = retention.trim_evidence(store, 1e9 * limits.gigabytes, self._only_camera)
        self._undeletable = expired.problem or trimmed.problem
        self.evidence_bytes = retention.evidence_bytes(store)
        if self._only_camera is None:
            retention.forget_old_log(store, timedelta(days=limits.log_days))
        if trimmed.counts.keys() - {"dismissed", "silenced"}:
            reason = (
                f"There is no room to keep evidence for {limits.days:g} days, so that of least worth is going early"
            )
            values = {"camera": "", "kind": DISK_KIND, "start": now(), "end": now(), "reason": reason}
            events.record(store, f"no-room-{now():%Y%m%d}", values, self._receivers)  # That key makes it once a day.

    def _watch_disk(self) -> None:
        was_full = self.disk_full
        try:
            require_room(self._store.folder)
            self.disk_full = False
        except OSError:
            self.disk_full = True
        if self.disk_full and not was_full:
            _LOG.error(FULL_DISK)
            self._alert = uuid.uuid4().hex, now()
        if self.disk_full or was_full:
            key, start = self._alert
            values = {"camera": "", "kind": DISK_KIND, "start": start, "end": now(), "reason": FULL_DISK}
            events.record(self._store, key, values | {"open": self.disk_full}, self._receivers)
