"""Frames from any source, decoded on a thread of their own while earlier ones are analysed."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Self

from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.core.images import read_image, size_of
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import Source

QUEUE_FRAMES = 4
LONGEST_RETRY = 5.0


class Reader:
    """Iterates once over a source. Opening fails at once, and damage after the last good frame.

    A recording gives every frame. A live source gives the newest, and is reopened whenever it is lost.
    """

    def __init__(self, source: Source, stop: threading.Event | None = None) -> None:
        self.source = source
        self.dropped = 0
        self._stop, self._closed = stop or threading.Event(), threading.Event()
        self._queue: queue.Queue[Frame | Exception | None] = queue.Queue(QUEUE_FRAMES)
        self.duration: float | None = len(source.pictures) / source.fps
        self.recorded: datetime | None = None
        """When the first frame was taken, if that is known."""
        self.live = False
        if source.kind == "pictures":
            frames = self._pictures()
        else:
            decoder = Decoder(source)
            self.live = source.live and not decoder.duration
            self.duration, self.recorded = (decoder.duration, datetime.now(UTC) if self.live else decoder.recorded)
            frames = self._reconnecting(decoder) if self.live else self._recording(decoder)
        self._thread = threading.Thread(target=self._fill, args=[frames], daemon=True, name="decoder")
        self._thread.start()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join(timeout=1)  # A silent camera holds it until the read times out.

    def __iter__(self) -> Iterator[Frame]:
        while not self.stopped:
            with suppress(queue.Empty):
                item = self._queue.get(timeout=0.1)
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item

    def _fill(self, frames: Iterator[Frame]) -> None:
        try:
            for frame in frames:
                if self._closed.is_set():
                    return
                if self.live and self._queue.full():
                    with suppress(queue.Empty):
                        self._queue.get_nowait()
                        self.dropped += 1
                self._put(frame)
        except Exception as error:
            self._put(error)
        else:
            self._put(None)

    def _put(self, item: Frame | Exception | None) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                return self._queue.put(item, timeout=0.1)
        return None

    def _recording(self, decoder: Decoder) -> Iterator[Frame]:
        with closing(decoder):
            yield from decoder.frames()

    def _reconnecting(self, first: Decoder) -> Iterator[Frame]:
        began, index, last_time, wait = time.monotonic(), 0, 0.0, 0.25
        decoder: Decoder | None = first
        while True:
            with suppress(InputError), closing(decoder or Decoder(self.source)) as opened:
                # A new connection has new timestamps, so the clock on the wall measures the gap.
                for frame in opened.frames(index, max(time.monotonic() - began, last_time + 0.01) if index else 0):
                    index, last_time, wait = frame.index + 1, frame.time, 0.25
                    yield frame
            if self._closed.wait(wait):
                return
            decoder, wait = None, min(2 * wait, LONGEST_RETRY)

    def _pictures(self) -> Iterator[Frame]:
        faults = []
        for index, path in enumerate(self.source.pictures):
            try:
                image = read_image(path)
            except InputError as error:
                faults.append(str(error))
            else:
                yield Frame(index, index / self.source.fps, size_of(image), image.view)
        if faults:
            raise InputError(f"{faults[0]} ({len(faults)} of {len(self.source.pictures)} pictures were skipped)")
