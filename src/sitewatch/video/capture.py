"""Captures a live source. It is reopened for ever, and only its newest frames are kept."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from time import monotonic

from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame, Gap
from sitewatch.core.packets import Packet
from sitewatch.video.decoding import Decoder
from sitewatch.video.source import Source

FIRST_RETRY = 0.25
LONGEST_RETRY = 3.0
SILENT_SECONDS = 3.0
"""A source that sends nothing for this long is offline."""
GAP_INTERVAL = 0.5
"""Seconds between the gaps that are given while it is."""
LATE = 0.5
"""A frame is late once it has waited for this share of the time between frames."""
PREDECESSOR_SECONDS = 0.1
SPARSE_PERIOD = 0.25
"""When the frames that are kept are further apart than this, each brings a predecessor from that much earlier."""
CLOCK_DRIFT = 0.002
"""How much slower than ours a camera's clock may run."""
STEADY_FRAMES = 50
GREATEST_BACKLOG = 10.0
"""Seconds. A stream that falls further behind is opened again, which drops what it has queued."""
KEYFRAME_SECONDS = 120.0
"""A source that sends video is not offline while it may still be about to send its first keyframe."""
STALL_SECONDS = 1.0
"""A stream that comes in segments goes on from where it is after a longer stall, and does not catch up."""
POLL_FPS = 5.0
"""How often a URL that gives one picture is asked, if no rate is given."""


class Capture:
    """A recording plays in real time, over and over. Frames are timed on one clock, whatever the breaks."""

    def __init__(
        self,
        source: Source,
        fps: float | None = None,
        depth: int = 5,
        opened: Decoder | None = None,
        keeps_packets: bool = False,
        beside: "Capture | None" = None,
    ) -> None:
        """With `fps`, the frames beyond that rate are skipped, and are not counted as dropped.

        A camera's large stream is captured `beside` its small one: on the same clock, and undecoded.
        """
        self.dropped = 0
        self.fault: str | None = None
        """Why the source is lost, while it is."""
        self._source = source
        self._period = 1 / fps if fps else 0.0
        self._frames: deque[Frame] = deque(maxlen=depth)
        self._skipped: deque[Frame] = deque()
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._error: Exception | None = None
        self._undecoded: tuple[Decoder, float] | None = None
        """The connection that has given no frame yet, and when it was made."""
        self._began: float = beside._began if beside else monotonic()
        self._decodes = not beside
        self._keeps_packets = keeps_packets
        self._packets: list[Packet] | None = None
        self._count = 0
        self._latest = -1.0
        self._due = 0.0
        self._thread = threading.Thread(target=self._run, args=[opened], daemon=True, name="decoder")
        self._thread.start()

    @property
    def now(self) -> float:
        return monotonic() - self._began

    def utc(self, time: float) -> datetime:
        """Converts to UTC by counting back from the present, so that it stays right when the machine's clock is set."""
        return datetime.now(UTC) - timedelta(seconds=self.now - time)

    def items(self, stop: threading.Event) -> Iterator[Frame | Gap]:
        """Gives the frames as they come, and gaps while the source is offline, until `stop` is set."""
        last_frame = 0.0
        last_item = -1.0
        while not stop.is_set():
            if frame := self.take(GAP_INTERVAL):
                if frame.time > last_item:  # Or it was held up while the source was taken for offline.
                    late = self.now - frame.time > LATE * (self._period or frame.time - last_frame)
                    last_frame = last_item = frame.time
                    yield replace(frame, wall_clock=self.utc(frame.time), late=late)
            elif self.fault or self.now - last_frame >= SILENT_SECONDS:
                last_item = self.now
                yield Gap(last_item, self.utc(last_item), self._cause_of_gap())

    def take(self, timeout: float) -> Frame | None:
        with self._arrived:
            if self._arrived.wait_for(lambda: self._frames, timeout):
                return self._frames.popleft()
        if self._error:
            raise self._error
        return None

    def take_packets(self) -> list[Packet] | None:
        """Gives the packets that have come since the last call, or None if the source has none to keep."""
        with self._arrived:
            packets = self._packets
            self._packets = None if packets is None else []
        return packets

    def nearest(self, time: float, within: float) -> Frame | None:
        """Gives one of the frames that are waiting, and leaves it there."""
        with self._arrived:
            frame = min(self._frames, key=lambda frame: abs(frame.time - time), default=None)
        return frame if frame and abs(frame.time - time) <= within else None

    def close(self) -> None:
        self._closed.set()
        self._thread.join(timeout=1)  # A silent camera holds it until the read times out.

    def _cause_of_gap(self) -> str | None:
        if undecoded := self._undecoded:
            decoder, since = undecoded
            if monotonic() - decoder.last_packet_at < SILENT_SECONDS:
                return None if self.now - since < KEYFRAME_SECONDS else "it sends no keyframe"
        return self.fault or "it sends nothing"

    def _run(self, opened: Decoder | None) -> None:
        wait = 0.0
        while not self._closed.wait(wait):
            count = self._count
            replay = False
            asked_at = self.now
            try:
                with closing(opened or Decoder(self._source, self._keeps_packets)) as decoder:
                    replay = self._source.kind == "file" or bool(decoder.duration)
                    self._undecoded = decoder, self.now
                    self._play(decoder, paced=replay or decoder.comes_in_segments)
                cause = "the stream ended"
            except InputError as error:
                cause = str(error).removeprefix(f"{self._source.shown}: ")
            except Exception as error:
                self._error = error
                return
            opened = self._undecoded = None
            played = self._count > count
            if self._count == count + 1 and not replay:  # The URL gives one picture each time it is asked.
                wait = max(0.0, asked_at + (self._period or 1 / (self._source.fps or POLL_FPS)) - self.now)
            elif played and replay:
                wait = 0.05
            else:
                self.fault = "the stream ended" if played else cause
                wait = FIRST_RETRY if played else min(max(2 * wait, FIRST_RETRY), LONGEST_RETRY)

    def _play(self, decoder: Decoder, paced: bool) -> None:
        """Frames keep the stream's own spacing, which the network's jitter does not disturb.

        With `paced`, each waits for its time, since a recording or a segment can be read faster than it was taken.
        """
        offset = None
        before = 0.0
        delays: deque[float] = deque(maxlen=STEADY_FRAMES)
        for frame in decoder.frames() if self._decodes else decoder.undecoded_frames():
            delay = self.now - frame.time
            if offset is None or (decoder.comes_in_segments and delay - offset > STALL_SECONDS):
                offset = delay
            elif paced:
                self._closed.wait(offset - delay)
            else:
                offset = min(offset + CLOCK_DRIFT * (frame.time - before), delay)
                delays.append(delay)
                # A backlog grows or drains. A delay that holds steady is a camera whose clock paused.
                if len(delays) == STEADY_FRAMES and max(delays) - min(delays) < (min(delays) - offset) / 10:
                    offset = min(delays)
            if self._closed.is_set() or delay - offset > GREATEST_BACKLOG:
                return
            before = frame.time
            self.fault = self._undecoded = None
            self._offer(
                replace(frame, index=self._count, time=round(max(frame.time + offset, self._latest + 0.001), 6))
            )

    def _offer(self, frame: Frame) -> None:
        self._count = self._count + 1
        self._latest = frame.time
        with self._arrived:
            timed = [replace(packet, time=frame.time) for packet in frame.packets or ()]
            self._packets = None if frame.packets is None else (self._packets or []) + timed
        while len(self._skipped) > 1 and self._skipped[1].time <= frame.time - 0.9 * PREDECESSOR_SECONDS:
            self._skipped.popleft()
        if frame.time < self._due - self._period / 10:
            if self._period > SPARSE_PERIOD:
                self._skipped.append(frame)
            return
        frame = replace(frame, predecessor=self._skipped[0] if self._skipped else None)
        self._skipped.clear()
        self._due = max(self._due + self._period, frame.time + self._period / 4)
        with self._arrived:
            self.dropped += len(self._frames) == self._frames.maxlen
            self._frames.append(frame)
            self._arrived.notify()
