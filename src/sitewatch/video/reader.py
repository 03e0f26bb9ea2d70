"""Frames from any source, decoded on a thread of their own while earlier ones are analysed."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import takewhile
from typing import Self

from sitewatch.core.boxes import size_of
from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame, Gap
from sitewatch.files.images import read_image, read_size
from sitewatch.system.prefetch import Prefetcher
from sitewatch.video.capture import Capture
from sitewatch.video.decoding import MAX_PIXELS, Decoder
from sitewatch.video.recordings import in_zone
from sitewatch.video.source import DEFAULT_FPS, Source

QUEUE_FRAMES = 4


class Reader:
    """Iterates once over a source. Opening fails at once, and damage after the last good frame.

    A recording gives every frame. A live source gives the newest, and is reopened whenever it is lost.
    """

    def __init__(
        self,
        source: Source,
        stop: threading.Event | None = None,
        timezone: tzinfo | None = None,
        seconds: float | None = None,
        interval: float | None = None,
    ) -> None:
        """`timezone` is that of the recorder's clock. With `seconds`, only that much is read.

        With the `interval` at which a recording will be analysed, the frames in between may have no picture.
        """
        self.source = source
        self._seconds = seconds
        self._stop = stop or threading.Event()
        self._capture: Capture | None = None
        self.duration: float | None = len(source.pictures) / (source.fps or DEFAULT_FPS)
        self.recorded = source.recorded
        """When the first frame was taken, if that is known."""
        frames = self._pictures()
        if source.kind != "pictures":
            decoder = Decoder(source)
            self.duration = decoder.duration
            self.recorded = source.recorded or in_zone(decoder.recorded, timezone)
            frames = self._decoded(decoder, interval)
            if source.live and not decoder.duration:
                self._capture = Capture(source, depth=QUEUE_FRAMES, opened=decoder)
                self.recorded = datetime.now(UTC)
                return
        self._prefetcher = Prefetcher(frames, QUEUE_FRAMES, self._stop)

    @property
    def live(self) -> bool:
        return self._capture is not None

    @property
    def dropped(self) -> int:
        return self._capture.dropped if self._capture else 0

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._capture:
            self._capture.close()
        else:
            self._prefetcher.close(timeout=1)

    def __iter__(self) -> Iterator[Frame | Gap]:
        items = self._capture.items(self._stop) if self._capture else self.recording()
        return takewhile(lambda item: self._seconds is None or item.time < self._seconds, items)

    def recording(self) -> Iterator[Frame]:
        """Gives every frame of a source that is not live."""
        start = self.recorded and self.recorded.astimezone(UTC)  # Local time would go wrong where the clocks change.
        for frame in self._prefetcher:
            yield replace(frame, wall_clock=start and start + timedelta(seconds=frame.time))

    def _decoded(self, decoder: Decoder, interval: float | None) -> Iterator[Frame]:
        with closing(decoder):
            yield from decoder.frames(interval)

    def _pictures(self) -> Iterator[Frame]:
        faults = []
        for index, path in enumerate(self.source.pictures):
            try:
                if math.prod(read_size(path)) > MAX_PIXELS:
                    raise InputError(f"{path}: it is over the limit of 8192x8192 for a frame")
                image = read_image(path)
            except InputError as error:
                faults.append(str(error))
            else:
                yield Frame(index, index / (self.source.fps or DEFAULT_FPS), size_of(image), image.view)
        if faults:
            raise InputError(f"{faults[0]} ({len(faults)} of {len(self.source.pictures)} pictures were skipped)")
