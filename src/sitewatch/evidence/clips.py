"""Clips: stretches of a camera's segments as MP4 files that a browser plays. They are made when asked for."""

import json
import math
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from hashlib import sha256
from itertools import islice
from pathlib import Path

from filelock import FileLock

from sitewatch.core.errors import InputError
from sitewatch.core.footage import LONGEST_CLIP_SECONDS, People, PeopleAt
from sitewatch.core.frame import Frame
from sitewatch.core.packets import Packet
from sitewatch.core.shapes import Polygon
from sitewatch.evidence.late_masks import masks_missing_from
from sitewatch.files.atomic import replacing
from sitewatch.store import segments
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles, require_room
from sitewatch.store.schema import StoredEvent
from sitewatch.video.masks import masked
from sitewatch.video.orientation import oriented, oriented_size
from sitewatch.video.packets import decoded
from sitewatch.video.writer import Mp4Writer, VideoWriter

LONGEST_CLIP = timedelta(seconds=LONGEST_CLIP_SECONDS)
CACHE_SECONDS = 600.0
"""A clip that was made is deleted when nobody has asked for it for this long."""
MAX_SIGHTING_GAP = 2.0
"""Seconds. Boxes are not carried further than this from an analysed frame."""


@dataclass(frozen=True)
class Stretch:
    store: Store
    camera: str
    since: datetime
    until: datetime
    stored_by: datetime | None = None
    """When it was wholly on record, if that may be later than `until`. Any mask from before then applies."""

    @property
    def start(self) -> float | None:
        """The time of the keyframe at which its clip starts, or None if no video of it is stored."""
        return self._packets[1][0].time if self._packets[1] else None

    def clip(self) -> Path:
        skipped, packets = self._packets
        if not packets:
            raise InputError("no video of that time is stored")
        masks = masks_missing_from(self.store, self.camera, self.since, max(self.until, self.stored_by or self.until))
        name = sha256(repr((self.camera, packets[0].time, packets[-1].time, len(packets), masks)).encode()).hexdigest()
        path = _cache(self.store) / f"{name[:32]}.mp4"
        path.parent.mkdir(exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                require_room(self.store.folder)
                whole = islice(self._all_packets(with_data=True), skipped, skipped + len(packets))
                with replacing(path) as partial_file:
                    if _plays_as_it_is(packets) and not masks:
                        _copy(whole, packets[0], partial_file)
                    else:
                        _transcode(whole, packets, masks, partial_file)
            path.with_suffix(".used").touch()
        return path

    def index(self) -> bytes:
        """Gives each frame's time in the clip and its people, as JSON."""
        packets = self._packets[1]
        shown = sorted(packet.time + packet.lead for packet in packets)
        analysed = sorted((each for each in self._entries if isinstance(each, PeopleAt)), key=lambda each: each.time)
        index = {"times": [round(each - packets[0].time, 3) for each in shown], "people": _people_at(shown, analysed)}
        return json.dumps(index, separators=(",", ":")).encode()

    @cached_property
    def _segments(self) -> list[segments.Segment]:
        return segments.between(self.store, self.camera, self.since, self.until)

    @cached_property
    def _entries(self) -> list[Packet | PeopleAt]:
        return [entry for segment in self._segments for entry in segment.entries(with_data=False)]

    def _all_packets(self, with_data: bool) -> Iterator[Packet]:
        entries = (entry for segment in self._segments for entry in segment.entries()) if with_data else self._entries
        return (entry for entry in entries if isinstance(entry, Packet))

    @cached_property
    def _packets(self) -> tuple[int, list[Packet]]:
        """How many of the segments' packets come before the clip, and then those of the clip, without their data."""
        packets = list(self._all_packets(with_data=False))
        since, until = self.since.timestamp() - 1e-3, self.until.timestamp() + 1e-3
        within = [row for row, packet in enumerate(packets) if since <= packet.time <= until]
        if not within:
            return 0, []
        first = next((row for row in range(within[0], -1, -1) if packets[row].keyframe), 0)
        return first, packets[first : within[-1] + 1]


@dataclass(frozen=True)
class StoredClip:
    """The clip of an event that has its own file, as an imported one does."""

    files: EvidenceFiles

    def clip(self) -> Path:
        return self.files.clip

    def index(self) -> bytes:
        return self.files.index.read_bytes()


def clip_of(store: Store, event: StoredEvent, until: datetime | None = None) -> Stretch | StoredClip | None:
    """An open event's clip grows. With `until`, it stays as it was then."""
    if not (event.clip_start and event.clip_end):
        return None
    if event.segmented:
        stored_by = event.stored + (event.clip_end - event.clip_start)
        stretch = Stretch(
            store, event.camera, event.clip_start, min(event.clip_end, until or event.clip_end), stored_by
        )
        return stretch if stretch.start else None
    files = EvidenceFiles(store, event)
    return StoredClip(files) if files.clip.is_file() and files.index.is_file() else None


def frames_of(packets: Iterable[Packet], masks: Sequence[Polygon]) -> Iterator[Frame]:
    """Decodes stored video, and gives it upright and masked."""
    for index, (picture, shown_at, video_format) in enumerate(decoded(packets)):
        frame = Frame(index, shown_at, (picture.width, picture.height), partial(picture.to_ndarray, format="rgb24"))
        yield masked(oriented(frame, video_format.rotate, video_format.aspect), masks)


def clear_cache(store: Store, unused_for: float = CACHE_SECONDS) -> None:
    """A file beside each clip is touched at each use, since the clip's own time is part of its ETag."""
    for path in _cache(store).glob("*"):
        with suppress(OSError):
            used = path.with_suffix(".used")
            last_use = (used if used.exists() else path).stat().st_mtime
            if time.time() - last_use >= (unused_for if path.suffix == ".mp4" else CACHE_SECONDS):
                path.unlink()


def _cache(store: Store) -> Path:
    return store.folder / "clips"


def _plays_as_it_is(packets: Sequence[Packet]) -> bool:
    first, *others = {packet.format for packet in packets}
    return not others and first.plays_in_browsers and not (first.rotate or first.aspect)


def _copy(packets: Iterator[Packet], first: Packet, path: Path) -> None:
    with closing(Mp4Writer(path, first.format.size, "growing", first.time)) as writer:
        for packet in packets:
            writer.write(packet)


def _transcode(whole: Iterator[Packet], packets: Sequence[Packet], masks: Sequence[Polygon], path: Path) -> None:
    """If the format changes on the way, as when a large stream is lost, all is shown at the largest size."""
    largest = max({packet.format for packet in packets}, key=lambda each: math.prod(each.size))
    size = oriented_size(largest.size, largest.rotate, largest.aspect)
    count = 0
    with closing(VideoWriter(path, size)) as writer:
        for frame in frames_of(whole, masks):
            writer.write(frame.image, frame.time - packets[0].time)
            count += 1
    if not count:
        raise InputError("the stored video of that time cannot be decoded")


def _people_at(times: Sequence[float], analysed: Sequence[PeopleAt]) -> list[People]:
    """Between two analysed frames a track's box glides. Any other box of either stands, for blurring."""
    stamps = [each.time for each in analysed]
    found = []
    for moment in times:
        after = bisect_right(stamps, moment)
        near = [each for each in analysed[max(after - 1, 0) : after + 1] if abs(each.time - moment) <= MAX_SIGHTING_GAP]
        if len(near) < 2 or near[0].time == moment:
            found.append(near[0].people if near else [])
            continue
        share = (moment - near[0].time) / (near[1].time - near[0].time)
        later = {row[0]: row for row in near[1].people if row[0]}
        people = [_glided(row, later.pop(row[0], row), share) for row in near[0].people]
        found.append([*people, *later.values(), *(row for row in near[1].people if not row[0])])
    return found


def _glided(before: list[float], after: list[float], share: float) -> list[float]:
    return [before[0], *(round(old + share * (new - old), 4) for old, new in zip(before[1:], after[1:], strict=True))]
