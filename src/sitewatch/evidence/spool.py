"""The spool, to which an open event's frames are appended until its clip is cut."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import dropwhile
from pathlib import Path

import av

from sitewatch.core.footage import ClipIndex, People
from sitewatch.video.writer import EncodedFrame, copy_packets


@dataclass(frozen=True)
class RecordedFrame(EncodedFrame):
    utc: datetime
    people: People


class Spool:
    """Raw H.264 with a line of JSON for each frame that is whole. Whatever a kill leaves of it makes a clip."""

    SUFFIX = ".jsonl"

    def __init__(self, stem: Path) -> None:
        self._video = stem.with_suffix(".h264")
        self._lines = stem.with_suffix(self.SUFFIX)
        self._started = False

    def add(self, frames: Iterable[RecordedFrame]) -> None:
        if frames := list(frames if self._started else dropwhile(lambda frame: not frame.keyframe, frames)):
            self._started = True
            with self._lines.open("a") as lines:
                with self._video.open("ab") as video:
                    video.writelines(frame.data for frame in frames)
                lines.writelines(json.dumps([each.time, each.utc.timestamp(), each.people]) + "\n" for each in frames)

    def _index(self) -> Iterator[tuple[float, float, People]]:
        with suppress(FileNotFoundError, ValueError), self._lines.open() as lines:
            for line in lines:
                time, stamp, people = json.loads(line)
                yield time, stamp, people

    @property
    def empty(self) -> bool:
        return next(self._index(), None) is None

    def write_clip(self, clip: Path, until: datetime) -> ClipIndex:
        rows = list(self._index())
        rows = rows[: 1 + sum(stamp < until.timestamp() for _, stamp, _ in rows)]
        unprobed = {"probesize": "32", "fpsprobesize": "0"}  # The frames' times are known.
        with av.open(f"file:{self._video}", format="h264", options=unprobed) as source:
            packets = (packet for packet in source.demux(video=0) if packet.size)
            times = copy_packets(source.streams.video[0], zip(packets, (row[0] for row in rows), strict=False), clip)
        return ClipIndex(
            datetime.fromtimestamp(rows[0][1], UTC),
            [round(time - times[0], 3) for time in times],
            [people for _, _, people in rows[: len(times)]],
        )

    def remove(self) -> None:
        self._video.unlink(missing_ok=True)
        self._lines.unlink(missing_ok=True)
