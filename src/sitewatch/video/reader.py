"""Frames from any source, decoded on a thread of their own while earlier ones are analysed."""

import queue
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Self

from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.core.images import read_image, size_of
from sitewatch.video.decoding import Decoder
from sitewatch.video.feed import Feed
from sitewatch.video.source import Source

QUEUE_FRAMES = 4


class Reader:
    """Iterates once over a source. Opening fails at once, and damage after the last good frame.

    A recording gives every frame. A live source gives the newest, and is reopened whenever it is lost.
    """

    def __init__(self, source: Source, stop: threading.Event | None = None) -> None:
        self.source = source
        self._stop, self._closed = stop or threading.Event(), threading.Event()
        self._queue: queue.Queue[Frame | Exception | None] = queue.Queue(QUEUE_FRAMES)
        self._feed: Feed | None = None
        self.duration: float | None = len(source.pictures) / source.fps
        self.recorded: datetime | None = None
        """When the first frame was taken, if that is known."""
        frames = self._pictures()
        if source.kind != "pictures":
            decoder = Decoder(source)
            self.duration, self.recorded, frames = decoder.duration, decoder.recorded, self._recording(decoder)
            if source.live and not decoder.duration:
                self._feed, self.recorded = Feed(source, depth=QUEUE_FRAMES, opened=decoder), datetime.now(UTC)
                return
        self._thread = threading.Thread(target=self._fill, args=[frames], daemon=True, name="decoder")
        self._thread.start()

    @property
    def live(self) -> bool:
        return self._feed is not None

    @property
    def dropped(self) -> int:
        return self._feed.dropped if self._feed else 0

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if self._feed:
            self._feed.close()
        else:
            self._thread.join(timeout=1)

    def __iter__(self) -> Iterator[Frame]:
        while self._feed and not self.stopped:
            if frame := self._feed.take(timeout=0.1):
                yield frame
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
