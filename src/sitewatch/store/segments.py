"""A camera's stored video: short segments, which its events and its rolling recording share.

A segment is a raw H.264 or H.265 file, and an index with a line for each packet and for each analysed frame's people.
Both only grow, so whatever a kill leaves of them plays. The file names are the only catalogue.
"""

import hashlib
import json
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from pathlib import Path

from sitewatch.core.footage import PeopleAt
from sitewatch.core.packets import Packet, VideoFormat
from sitewatch.store.database import Store
from sitewatch.store.schema import milliseconds

VIDEO_FOLDER = "video"
_INDEX = ".jsonl"
_HOUR = "%Y-%m-%d-%H"


@dataclass(frozen=True, order=True)
class Segment:
    """The times of its entries are seconds since 1970."""

    start: int
    """In milliseconds since 1970."""
    index: Path

    @classmethod
    def at(cls, store: Store, camera: str, time: float) -> "Segment":
        start = round(1000 * time)
        return cls(start, folder_of(store, camera) / f"{datetime.fromtimestamp(time, UTC):{_HOUR}}/{start}{_INDEX}")

    @property
    def video(self) -> Path:
        return self.index.with_suffix(".video")

    def append(self, entries: Sequence[Packet | PeopleAt], video_format: VideoFormat) -> None:
        self.index.parent.mkdir(parents=True, exist_ok=True)
        with self.index.open("a") as index:
            with self.video.open("ab") as video:
                video.writelines(entry.data for entry in entries if isinstance(entry, Packet))
            rows = [asdict(video_format)] * (not index.tell()) + [self._row(entry) for entry in entries]
            index.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)

    def entries(self, with_data: bool = True) -> Iterator[Packet | PeopleAt]:
        """Gives all that is whole, and nothing if retention has just removed it."""
        with suppress(FileNotFoundError, ValueError), self.index.open() as index, self.video.open("rb") as video:
            about = json.loads(index.readline())
            video_format = VideoFormat(**about | {"size": tuple(about["size"])})
            left = self.video.stat().st_size
            for offset, *rest in map(json.loads, index):
                time = (self.start + offset) / 1000
                if len(rest) == 1:
                    yield PeopleAt(time, rest[0])
                    continue
                size, keyframe, lead = rest
                if (left := left - size) < 0:
                    return
                yield Packet(video.read(size) if with_data else b"", bool(keyframe), time, video_format, lead / 1000)

    def size_and_last_write(self) -> tuple[int, float]:
        """Gives its bytes, and the time at which it last grew."""
        try:
            index = self.index.stat()
            return index.st_size + self.video.stat().st_size, index.st_mtime
        except FileNotFoundError:
            return 0, 0.0

    def remove(self) -> None:
        self.video.unlink(missing_ok=True)
        self.index.unlink(missing_ok=True)
        with suppress(OSError):
            self.index.parent.rmdir()

    def _row(self, entry: Packet | PeopleAt) -> object:
        offset = round(1000 * entry.time) - self.start
        if isinstance(entry, PeopleAt):
            return offset, entry.people
        return offset, len(entry.data), int(entry.keyframe), round(1000 * entry.lead)


def file_stem(camera: str) -> str:
    """A camera's name may hold anything, so its files go by a hash of it."""
    return hashlib.sha256(camera.encode()).hexdigest()[:16]


def folder_of(store: Store, camera: str) -> Path:
    return store.folder / VIDEO_FOLDER / file_stem(camera)


def stretches(store: Store, camera: str, since: datetime, until: datetime, gap: int) -> list[tuple[Segment, Segment]]:
    """Gives the first and the last of each run of segments that start within `gap` milliseconds of each other."""
    places = _places_between(store, camera, since, until)
    breaks = [row for row in range(1, len(places)) if places[row][0] - places[row - 1][0] > gap]
    runs = pairwise([0, *breaks, len(places)]) if places else ()
    return [(_segment(*places[first]), _segment(*places[after - 1])) for first, after in runs]


def all_of(store: Store, camera: str) -> list[Segment]:
    return _listed(folder_of(store, camera).glob("*"))


def between(store: Store, camera: str, since: datetime, until: datetime) -> list[Segment]:
    return [_segment(*each) for each in _places_between(store, camera, since, until)]


def after(store: Store, camera: str, start: int, count: int) -> list[Segment]:
    """Gives the first few segments that begin later than `start`."""
    first = f"{datetime.fromtimestamp(max(start, 0) / 1000, UTC):{_HOUR}}"
    hours = sorted(hour for hour in folder_of(store, camera).glob("*") if hour.name >= first)
    return list(islice((each for hour in hours for each in _listed([hour]) if each.start > start), count))


def covering(starts: Sequence[int], since: int, until: int) -> slice:
    """Picks the segments of a stretch by their starts: the one under way at `since`, and those that begin in it."""
    return slice(max(bisect_right(starts, since) - 1, 0), bisect_right(starts, until))


def _listed(hours: Iterable[Path]) -> list[Segment]:
    return [_segment(*each) for each in _places(hours)]


def _segment(start: int, hour: Path) -> Segment:
    return Segment(start, hour / f"{start}{_INDEX}")


def _places(hours: Iterable[Path]) -> list[tuple[int, Path]]:
    """Gives each segment's start and its folder, in order. A day has thousands, and most callers need only a few."""
    places = []
    for hour in hours:
        with suppress(OSError):
            stems = (name.removesuffix(_INDEX) for name in os.listdir(hour) if name.endswith(_INDEX))  # noqa: PTH208
            places += [(int(stem), hour) for stem in stems if stem.isdecimal()]
    return sorted(places, key=lambda place: place[0])


def _places_between(store: Store, camera: str, since: datetime, until: datetime) -> list[tuple[int, Path]]:
    first, last = (f"{moment.astimezone(UTC):{_HOUR}}" for moment in (since - timedelta(hours=1), until))
    places = _places(hour for hour in folder_of(store, camera).glob("*") if first <= hour.name <= last)
    return places[covering([start for start, _ in places], milliseconds(since), milliseconds(until))]
