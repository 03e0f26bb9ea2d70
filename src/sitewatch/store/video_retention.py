"""Which of the cameras' segments are still needed, and by what."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, select, type_coerce

from sitewatch.store import segments
from sitewatch.store.database import Store
from sitewatch.store.schema import StoredEvent, milliseconds, now
from sitewatch.store.segments import Segment

GRACE_SECONDS = 30.0
"""A segment that grew this lately may be for an event that is not yet on record."""
HOLDING = threading.Lock()
"""Is held from a survey until its deletions are done, and while a stretch of a recording is being put on hold."""
_FOR_EVER = 2**62


@dataclass
class _CameraVideo:
    segments: list[Segment]
    starts: list[int]
    users: Counter[int] = field(default_factory=Counter)
    """By a segment's place in the list, how many events need it."""


class VideoSurvey:
    """The segments as they stood at one moment, which can be deleted as their events let go of them."""

    def __init__(self, store: Store, cameras: Iterable[str]) -> None:
        self._store = store
        self._cameras: dict[str, _CameraVideo] = {}
        self._sizes: dict[Segment, int] = {}
        self._growing: set[Segment] = set()
        for camera in cameras:
            listed = segments.all_of(store, camera)
            self._cameras[camera] = _CameraVideo(listed, [segment.start for segment in listed])
            for segment in listed:
                self._sizes[segment], last_write = segment.size_and_last_write()
                if time.time() - last_write < GRACE_SECONDS:
                    self._growing.add(segment)

    @property
    def bytes(self) -> int:
        return sum(self._sizes.values())

    def remaining(self) -> dict[str, list[int]]:
        """Gives the starts of each camera's segments that have not been deleted."""
        return {
            camera: [segment.start for segment in video.segments if segment in self._sizes]
            for camera, video in self._cameras.items()
        }

    def count_users(self, unstored: Iterable[tuple[str, datetime]]) -> None:
        """Notes what the stored events need. `unstored` has the camera and start of clips that may not be on record."""
        for camera, since in unstored:
            self._use(camera, milliseconds(since), _FOR_EVER, 1)
        first, last = (type_coerce(column, BigInteger) for column in (StoredEvent.clip_start, StoredEvent.clip_end))
        query = select(StoredEvent.camera, StoredEvent.open, first, last)
        with self._store.session() as session:
            rows = session.execute(query.where(StoredEvent.segmented, StoredEvent.clip_start.is_not(None))).all()
        for camera, is_open, start, end in rows:
            self._use(camera, start, _FOR_EVER if is_open else end, 1)

    def remove_unneeded(self, rolling: Mapping[str, timedelta]) -> int:
        """Deletes what no event needs, unless it is within its camera's `rolling` recording. Returns the bytes."""
        freed = 0
        for camera, video in self._cameras.items():
            kept_from = milliseconds(now() - rolling[camera]) if camera in rolling else _FOR_EVER
            old = (row for row, start in enumerate(video.starts) if start < kept_from)
            freed += sum(self._remove(video, row) for row in old)
        return freed

    def shorten_recordings(self, wanted: float) -> int:
        """Deletes the oldest of the rolling recordings until `wanted` bytes are freed. Returns how many were."""
        freed = 0
        rows = ((start, name, row) for name, video in self._cameras.items() for row, start in enumerate(video.starts))
        for _, camera, row in sorted(rows) if wanted > 0 else ():
            if (freed := freed + self._remove(self._cameras[camera], row)) >= wanted:
                break
        return freed

    def release(self, event: StoredEvent) -> int:
        """Deletes what only this event needed, now that it has lost its clip. Returns the bytes."""
        if not (event.segmented and event.clip_start and event.clip_end):
            return 0
        rows = self._use(event.camera, milliseconds(event.clip_start), milliseconds(event.clip_end), -1)
        return sum(self._remove(self._cameras[event.camera], row) for row in rows)

    def _use(self, camera: str, since: int, until: int, change: int) -> range:
        if not (video := self._cameras.get(camera)):
            return range(0)
        rows = range(len(video.starts))[segments.covering(video.starts, since, until)]
        for row in rows:
            video.users[row] += change
        return rows

    def _remove(self, video: _CameraVideo, row: int) -> int:
        segment = video.segments[row]
        if video.users[row] > 0 or segment in self._growing or segment not in self._sizes:
            return 0
        segment.remove()
        return self._sizes.pop(segment)
