"""The chores of a store that runs for months: retention, and an eye on the disk."""

import logging
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from sitewatch.config.site import Site
from sitewatch.config.site_file import Retention, queues_for
from sitewatch.events.service_kinds import DISK
from sitewatch.evidence import clips, journal
from sitewatch.store import cameras, events, people, retention
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import require_room
from sitewatch.store.schema import StoredCamera, now
from sitewatch.store.video_retention import HOLDING, VideoSurvey

RETENTION_INTERVAL = timedelta(minutes=1)
RETENTION_SHARE = 0.02
LONGEST_INTERVAL = timedelta(minutes=10)
"""In a store of very many segments retention runs less often, so that it takes only that share of the time."""
FULL_DISK = "The disk is full, so events are being recorded without pictures or clips"
SHORT_RECORDINGS = "The rolling recordings are shorter than their hours, for lack of room; see retention.gigabytes"
HAD_SITE_FILE = "had-site-file"
"""A file of this name marks a store that has been served with a site file."""
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Policy:
    limits: Retention = field(default_factory=Retention)
    receivers: Sequence[str] = ()
    """The queues of those who are told of a full disk."""
    rolling: Mapping[str, timedelta] = field(default_factory=dict)
    """By camera, the length of its rolling recording."""
    only_cameras: Sequence[str] | None = None
    """If it is given, nothing of any other camera is ever removed."""

    @classmethod
    def of(cls, site: Site, store: Store, rows: Mapping[str, StoredCamera]) -> "Policy":
        rolling = {name: timedelta(hours=each.record.hours) for name, each in site.file.cameras.items() if each.record}
        told = queues_for(list(site.receivers().values()), None, DISK, lasts=False)
        return cls(site.file.retention, told, rolling, _retained_cameras(site, store, rows))


def note_site_file(store: Store, site: Site) -> None:
    if not site.is_demo:
        with suppress(OSError):
            (store.folder / HAD_SITE_FILE).touch()


def _retained_cameras(site: Site, store: Store, rows: Mapping[str, StoredCamera]) -> list[str] | None:
    """Gives None for all. A store that is served without its site file must not lose what that file would keep."""
    if not site.is_demo:
        return None
    if (store.folder / HAD_SITE_FILE).exists() or not site.added_cameras:
        return ["demo"]
    own = ["demo", *(name for name, row in rows.items() if row.settings is not None)]
    return own if any(row.watched and name not in own for name, row in rows.items()) else None


class Housekeeping:
    def __init__(self, store: Store, policy: Policy) -> None:
        self._store = store
        self.policy = policy
        self.evidence_bytes = 0
        self.disk_full = False
        self._undeletable: str | None = None
        self._shortened_until = self._retained = now() - RETENTION_INTERVAL
        self._interval = RETENTION_INTERVAL
        self._alert = uuid.uuid4().hex, now()

    @property
    def problems(self) -> list[str]:
        over = self.evidence_bytes > 1.05e9 * self.policy.limits.gigabytes
        held = "Events on hold take more room than retention.gigabytes allows" if over else None
        short = SHORT_RECORDINGS if now() < self._shortened_until else None
        return [text for text in (FULL_DISK if self.disk_full else None, self._undeletable or held, short) if text]

    def do_chores(self) -> None:
        if abs(now() - self._retained) >= self._interval:
            self._retained = now()
            self.apply_retention()
            self._interval = max(RETENTION_INTERVAL, min((now() - self._retained) / RETENTION_SHARE, LONGEST_INTERVAL))
        self._watch_disk()

    def apply_retention(self) -> None:
        store = self._store
        policy = self.policy
        limits = policy.limits
        age = timedelta(days=limits.days)
        expired = retention.forget_old_events(store, age, policy.only_cameras)
        if retention.room_wanted(store) > 0:  # Clips can be made again, so they go before any evidence.
            clips.clear_cache(store, 0)
        rolling = {camera: min(hours, age) for camera, hours in policy.rolling.items()}
        with HOLDING:
            video = self._survey()
            video.remove_unneeded(rolling)
            trimmed = retention.trim_evidence(store, 1e9 * limits.gigabytes, video, policy.only_cameras)
        people.forget_unrecorded(store, video.remaining(), rolling)
        clips.clear_cache(store, 0 if expired.counts or trimmed.counts else clips.CACHE_SECONDS)
        self._undeletable = expired.problem or trimmed.problem
        self.evidence_bytes = retention.evidence_bytes(store) + video.bytes
        if trimmed.recording_bytes:
            self._shortened_until = now() + 2 * LONGEST_INTERVAL
        if policy.only_cameras is None:
            retention.forget_old_log(store, timedelta(days=limits.log_days))
        if trimmed.counts.keys() - {"dismissed", "silenced"}:
            reason = (
                f"There is no room to keep evidence for {limits.days:g} days, so that of least worth is going early"
            )
            values = {"camera": "", "kind": DISK, "start": now(), "end": now(), "reason": reason}
            events.record(store, f"no-room-{now():%Y%m%d}", values, policy.receivers)  # That key makes it once a day.

    def _survey(self) -> VideoSurvey:
        """An event leaves the journal only once it is stored, so the journal is read before the database."""
        only = self.policy.only_cameras
        video = VideoSurvey(self._store, cameras.known(self._store) if only is None else only)
        journalled = [entry["columns"] for entry in journal.left_by(self._store).values()]
        video.count_users((each["camera"], each["clip_start"]) for each in journalled if each.get("clip_start"))
        return video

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
            values = {"camera": "", "kind": DISK, "start": start, "end": now(), "reason": FULL_DISK}
            events.record(self._store, key, values | {"open": self.disk_full}, self.policy.receivers)
