"""Frames from any source, decoded on a thread of their own while earlier ones are analysed."""

import threading
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Self

from sitewatch.core.ahead import Ahead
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
        self._stop = stop or threading.Event()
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
        self._ahead = Ahead(frames, QUEUE_FRAMES, self._stop)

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
        if self._feed:
            self._feed.close()
        else:
            self._ahead.close(timeout=1)

    def __iter__(self) -> Iterator[Frame]:
        if not self._feed:
            yield from self._ahead
        while self._feed and not self.stopped:
            if frame := self._feed.take(timeout=0.1):
                yield frame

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
