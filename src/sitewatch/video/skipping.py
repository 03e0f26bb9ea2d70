"""Spares the decoder those frames of a recording that will not be analysed and that no other frame refers to."""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from sitewatch.system.rate_limiter import RateLimiter
from sitewatch.video.timing import with_following

REORDERED_PACKETS = 32
"""All the frames that are shown before a packet's own have come within this many more, sound included."""
_WHOLE_FRAME_FORMATS = {"mov", "matroska"}
"""In these, each packet is one frame, with the time at which it is shown."""


class SkippedFrame(NamedTuple):
    time: float
    """On the stream's own clock."""


def can_skip(stream: av.VideoStream) -> bool:
    """H.265 is left out, since one of its non-reference frames may still serve a higher temporal layer."""
    codec = stream.codec_context
    whole_frames = stream.container.format.name.partition(",")[0] in _WHOLE_FRAME_FORMATS
    return whole_frames and codec.codec.canonical_name == "h264" and codec.has_b_frames


class FrameSkipper:
    """Foresees from the packets' timestamps which frames an analysis at this interval will take."""

    def __init__(self, stream: av.VideoStream, interval: float) -> None:
        self._stream = stream
        self._tick = float(stream.time_base or 0)
        self._interval = interval
        self._unwanted: set[int] = set()
        """The timestamps of the frames that the decoder may skip, until those have been given or passed."""
        self._started = False

    def steer(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """Passes on each packet, with the decoder set to skip it if it is unwanted and nothing refers to it."""
        rate = RateLimiter(self._interval)
        undecided: list[int] = []
        latest = -math.inf
        errors: list[Exception] = []

        def stamped() -> Iterator[tuple[av.Packet, int | None]]:
            try:
                for packet in packets:
                    shown = packet.stream_index == self._stream.index and not packet.is_discard
                    if (stamp := packet.pts if shown else None) is not None:
                        heapq.heappush(undecided, stamp)
                    yield packet, stamp
            except Exception as error:  # The packets that were read ahead of the damage come first.
                errors.append(error)

        for (packet, stamp), _ in with_following(stamped(), REORDERED_PACKETS):
            while stamp is not None and undecided and undecided[0] <= stamp:
                earliest = heapq.heappop(undecided)
                if earliest <= latest:  # Timestamps that repeat or go back start the count afresh.
                    rate = RateLimiter(self._interval)
                    self._unwanted.discard(earliest)
                latest = earliest
                if not rate.due(earliest * self._tick):
                    self._unwanted.add(earliest)
            self._stream.codec_context.skip_frame = "NONREF" if stamp in self._unwanted else "DEFAULT"
            yield packet
        if errors:
            raise errors[0]

    def skipped_before(self, stamp: float) -> list[SkippedFrame]:
        """Takes the timestamp of each decoded frame, and at the end infinity."""
        passed = sorted(each for each in self._unwanted if each <= stamp)
        self._unwanted.difference_update(passed)
        # What comes before the first decoded frame could not have been decoded anyway.
        skipped = [SkippedFrame(each * self._tick) for each in passed if each < stamp and self._started]
        self._started = True
        return skipped
