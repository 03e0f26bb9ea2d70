"""A camera's latest seconds, encoded in memory, and their continuation on disk while an event lasts."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path

import av
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.footage import ClipIndex, People
from sitewatch.video.writer import Encoding, copy_packets

KEYFRAME_SECONDS = 2.0


@dataclass(frozen=True)
class TapedFrame:
    data: bytes
    keyframe: bool
    time: float
    utc: datetime
    people: People


class Tape:
    def __init__(self, size: Size, fps: float) -> None:
        self._codec = av.CodecContext.create("libx264", "w")
        self._codec.framerate, self._codec.thread_count = Fraction(fps).limit_denominator(1001), 1
        self._encoding = Encoding(self._codec, size, KEYFRAME_SECONDS)
        self.size = self._encoding.size
        self._frames: deque[TapedFrame] = deque()

    def add(self, image: np.ndarray, time: float, utc: datetime, people: People, keep: float) -> TapedFrame:
        """Frames more than `keep` seconds older than this one may be forgotten."""
        (packet,) = self._codec.encode(self._encoding.frame(image, time))
        self._frames.append(TapedFrame(bytes(packet), packet.is_keyframe, time, utc, people))
        while self._frames[0].time < time - keep - 2 * KEYFRAME_SECONDS:
            self._frames.popleft()
        return self._frames[-1]

    def since(self, time: float) -> list[TapedFrame]:
        """From the last keyframe before `time`, or the first after it."""
        keyframes = [index for index, frame in enumerate(self._frames) if frame.keyframe]
        earlier = [index for index in keyframes if self._frames[index].time <= time]
        if not keyframes or self._frames[-1].time < time:
            return []
        return list(self._frames)[earlier[-1] if earlier else keyframes[0] :]


class Spool:
    """Raw H.264 with a line of JSON for each frame that is whole. Whatever a kill leaves of it makes a clip."""

    SUFFIX = ".jsonl"

    def __init__(self, stem: Path) -> None:
        self._video, self._lines = stem.with_suffix(".h264"), stem.with_suffix(self.SUFFIX)
        self._started = False

    def add(self, frames: Iterable[TapedFrame]) -> None:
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
