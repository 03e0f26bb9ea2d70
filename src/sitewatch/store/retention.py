"""Deletes what a store may no longer keep. Events that are on hold, or still going on, are always spared."""

import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import ColumnElement, and_, delete, func, select, update

from sitewatch.store import evidence_files, log
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import Credential, LogEntry, StoredEvent, now
from sitewatch.store.video_retention import VideoSurvey

_BATCH = 200
_UNREVIEWED = StoredEvent.verdict == "unreviewed"
_IN_ORDER_OF_WORTH = {
    "dismissed": StoredEvent.verdict == "dismissed",
    "silenced": and_(_UNREVIEWED, StoredEvent.silenced),
    "low-severity": and_(_UNREVIEWED, StoredEvent.severity == "low"),
    "unreviewed": _UNREVIEWED,
    "confirmed": StoredEvent.verdict == "confirmed",
}


@dataclass
class Removal:
    counts: Counter[str] = field(default_factory=Counter)
    """How many events were removed or lost their evidence, by their worth."""
    recording_bytes: int = 0
    """How much of the rolling recordings went before its time."""
    problem: str | None = None
    """Why some evidence could not be removed."""

    def remove_evidence(self, store: Store, event: StoredEvent) -> bool:
        evidence = EvidenceFiles(store, event)
        try:
            return evidence.remove()
        except OSError as error:
            self.problem = f"Retention cannot delete {evidence.folder}: {error.strerror or error}"
            return False


def evidence_bytes(store: Store) -> int:
    """Counts the events' own files, and not the segments that they share."""
    with store.session() as session:
        return int(session.scalar(select(func.sum(StoredEvent.bytes))) or 0)


def room_wanted(store: Store) -> int:
    """Gives the bytes by which the disk is short of a comfortable margin."""
    return 2 * evidence_files.RESERVE_BYTES - shutil.disk_usage(store.folder).free


def forget_old_events(store: Store, age: timedelta, cameras: Collection[str] | None = None) -> Removal:
    """Age counts from when an event was stored, so an old recording's events do not vanish as they are imported."""
    removal = Removal()
    for event in _oldest_first(store, StoredEvent.stored < now() - age, cameras):
        if removal.remove_evidence(store, event):
            with store.session() as session:
                session.execute(delete(StoredEvent).filter_by(id=event.id, held=False))
                session.execute(
                    update(LogEntry).filter_by(event_id=event.id, action="note").values(detail="", old="", new="")
                )
            removal.counts[event.verdict] += 1
    _log(store, removal, f"deleted events older than {age / timedelta(days=1):g} days")
    return removal


def trim_evidence(
    store: Store, most_bytes: float, video: VideoSurvey, cameras: Collection[str] | None = None
) -> Removal:
    """Removes pictures and clips, but not their events, until they fit and the disk has room.

    Rolling recordings go first, then the evidence of least worth, and of each the oldest. What was confirmed never goes
    only to make room for more.
    """
    removal = Removal()
    over_limit = evidence_bytes(store) + video.bytes - most_bytes
    short_by = room_wanted(store)
    freed = removal.recording_bytes = video.shorten_recordings(max(over_limit, short_by))
    has_evidence = (StoredEvent.bytes > 0) | StoredEvent.clip_start.is_not(None)
    for worth, condition in _IN_ORDER_OF_WORTH.items():
        wanted = over_limit if worth == "confirmed" else max(over_limit, short_by)
        for event in _oldest_first(store, and_(condition, has_evidence), cameras) if freed < wanted else ():
            if removal.remove_evidence(store, event):
                removal.counts[worth] += 1
                freed += event.bytes + video.release(event)
            if freed >= wanted:
                break
    _log(store, removal, "for lack of room, deleted the pictures and clips of events")
    return removal


def forget_old_log(store: Store, age: timedelta) -> None:
    held = select(StoredEvent.id).where(StoredEvent.id == LogEntry.event_id, StoredEvent.held).exists()
    with store.session() as session:
        session.execute(delete(LogEntry).where(LogEntry.at < now() - age, ~held))
        session.execute(delete(Credential).where(Credential.expires < now()))


def _oldest_first(
    store: Store, condition: ColumnElement[bool], cameras: Collection[str] | None
) -> Iterator[StoredEvent]:
    query = select(StoredEvent).where(condition, ~StoredEvent.held, ~StoredEvent.open)
    if cameras is not None:
        query = query.where(StoredEvent.camera.in_(cameras))
    last_id = 0
    while True:
        with store.session() as session:
            batch = session.scalars(query.where(StoredEvent.id > last_id).order_by(StoredEvent.id).limit(_BATCH)).all()
        if not batch:
            return
        yield from batch
        last_id = batch[-1].id


def _log(store: Store, removal: Removal, what: str) -> None:
    if removal.counts:
        counts = ", ".join(f"{count} {worth}" for worth, count in removal.counts.items())
        log.write(store, log.SERVICE, "retention", detail=f"{what}: {counts}")
