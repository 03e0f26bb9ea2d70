"""Holds a live camera's latest video in memory and stores only the stretches that are wanted."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from sitewatch.core.footage import PeopleAt
from sitewatch.core.packets import Packet, VideoFormat
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import require_room
from sitewatch.store.segments import Segment

MAX_BYTES = 100_000_000
SEGMENT_SECONDS = 10.0
"""A segment ends at the first keyframe after this long."""


@dataclass
class _Group:
    """The video from one keyframe until the next."""

    format: VideoFormat
    start: float
    end: float
    unwritten: list[Packet | PeopleAt] = field(default_factory=list)
    bytes: int = 0
    segment: Segment | None = None
    """Once it has one, all that follows in the group is stored too."""
    lost: bool = False


class VideoBuffer:
    """Its times are seconds since 1970."""

    def __init__(self, store: Store, camera: str) -> None:
        self._store = store
        self._camera = camera
        self._groups: deque[_Group] = deque()

    def add(self, entries: Iterable[Packet | PeopleAt], needed_from: float) -> None:
        """What lies before `needed_from` is forgotten, and so is the oldest of what does not fit."""
        groups = self._groups
        for entry in entries:
            if isinstance(entry, Packet) and entry.keyframe:
                groups.append(_Group(entry.format, entry.time, entry.time))
            if groups and not groups[-1].lost:
                groups[-1].unwritten.append(entry)
                if isinstance(entry, Packet):
                    groups[-1].end = entry.time
                    groups[-1].bytes += len(entry.data)
        for group in groups:
            if group.segment:
                self._write(group, group.segment)
        held = sum(group.bytes for group in groups)
        while groups and (held > MAX_BYTES or (len(groups) > 1 and groups[1].start <= needed_from)):
            held -= groups.popleft().bytes

    def keep(self, since: float, until: float) -> tuple[float, float] | None:
        """Stores what there is of a stretch, from the keyframe before it. Returns the times that this covers."""
        groups = list(self._groups)
        kept = []
        for before, group, after in zip([None, *groups], groups, [*groups[1:], None], strict=False):
            reaches = group.end >= since or (after and group.end + 1 > after.start > since)
            if reaches and group.start <= until and not group.lost:
                if not group.segment:
                    self._write(group, self._segment_for(group, before))
                kept += [group] if group.segment else []
        return (kept[0].start, min(kept[-1].end, until)) if kept else None

    def _segment_for(self, group: _Group, before: _Group | None) -> Segment:
        continues = before and not before.lost and before.format == group.format
        if before and continues and before.segment and 0 < group.start - before.segment.start / 1000 < SEGMENT_SECONDS:
            return before.segment
        return Segment.at(self._store, self._camera, group.start)

    def _write(self, group: _Group, segment: Segment) -> None:
        """With a full disk, the rest of the group is given up."""
        entries = group.unwritten
        group.unwritten = []
        group.bytes = 0
        try:
            if entries:
                require_room(self._store.folder)
                segment.append(entries, group.format)
            group.segment = segment
        except OSError:
            group.lost = True
