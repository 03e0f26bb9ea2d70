"""Reads the files of one recording as one run of frames, on one clock."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Self

from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame, Gap
from sitewatch.video.reader import Reader
from sitewatch.video.recordings import SEAM_SECONDS, Recording, seconds_between


@dataclass(eq=False)
class Part:
    """One source of a recording, and its place in it."""

    reader: Reader
    start: float = 0.0
    first_index: int = 0
    fault: str | None = None
    """Why some of it could not be read."""


class JoinedReader:
    """Opening the first source fails at once. A later fault is noted in its part, and the recording goes on."""

    def __init__(
        self,
        recording: Recording,
        stop: threading.Event | None = None,
        timezone: tzinfo | None = None,
        seconds: float | None = None,
        interval: float | None = None,
    ) -> None:
        """The arguments are those of `Reader`."""
        self._recording = recording
        self._stop = stop
        self._timezone = timezone
        self._interval = interval
        self._open = ExitStack()
        first = self._open.enter_context(Reader(recording[0], stop, timezone, seconds, interval))
        self.parts = [Part(first)]
        """Each is added just before its first frame is given."""
        self.live = first.live
        self.duration = first.duration
        if len(recording) > 1 and first.recorded and recording[-1].recorded and first.duration:
            self.duration = seconds_between(first.recorded, recording[-1].recorded) + first.duration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def __iter__(self) -> Iterator[Frame | Gap]:
        time = step = 0.0
        count = 0
        for number, source in enumerate(self._recording):
            part = self.parts[-1]
            try:
                if number:
                    if part.reader.stopped:
                        return
                    self._open.close()
                    reader = self._open.enter_context(Reader(source, self._stop, self._timezone, None, self._interval))
                    self.parts.append(part := Part(reader, _start_of(reader, part, time + step), count))
                for item in part.reader:
                    if number and isinstance(item, Frame):
                        item = replace(item, index=part.first_index + item.index, time=part.start + item.time)
                    step = item.time - time
                    time = item.time
                    count = item.index + 1 if isinstance(item, Frame) else count
                    yield item
            except InputError as error:
                part.fault = "; ".join(filter(None, (part.fault, str(error))))


def _start_of(reader: Reader, before: Part, next_frame_due: float) -> float:
    """A file's frames go straight on from the last one, unless more is missing than the names' rounding explains."""
    assert reader.recorded and before.reader.recorded
    stated = before.start + seconds_between(before.reader.recorded, reader.recorded)
    return round(stated if stated > next_frame_due + SEAM_SECONDS else next_frame_due, 3)
