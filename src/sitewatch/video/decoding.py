"""One open file, stream or webcam as upright frames with true times."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from time import monotonic

import av
import numpy as np
from av.container import InputContainer

from sitewatch.core.boxes import Size
from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.core.packets import Packet
from sitewatch.core.timecode import timecode
from sitewatch.video.certificates import tls_options
from sitewatch.video.conversion import Converter
from sitewatch.video.file_names import start_in_name
from sitewatch.video.packets import KEPT_CODECS, OnDemandDecoder, PacketCopier
from sitewatch.video.skipping import FrameSkipper, SkippedFrame, can_skip
from sitewatch.video.source import DEFAULT_FPS, Source
from sitewatch.video.timing import LOOKAHEAD, FrameClock

NETWORK_TIMEOUT = 10.0
"""Seconds to open a stream. Half of it in silence, once open, means that the stream is lost."""
SEGMENT_TIMEOUT = 30.0
"""An HLS stream is silent between its segments."""
MAX_PIXELS = 8192 * 8192
MAX_STRETCH = 4
MISSING_SECONDS = 0.5
"""A file that ends this long before its header says was cut off."""
UNSET_CLOCK_YEAR = 1980
"""A date up to this year comes from a clock that was never set."""
_TEXT_FORMATS = {"tty", "bin", "xbin", "idf", "adf"}
"""FFmpeg would play these, as pictures of their text."""
_UNSTAMPED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}
"""FFmpeg makes up their timestamps, so `--fps`, or on a live source the time of arrival, is the better guide."""


class Decoder:
    def __init__(self, source: Source, keeps_packets: bool = False) -> None:
        """With `keeps_packets`, frames carry the source's own packets, if those are of a kind that can be kept."""
        self._shown = source.shown
        self._container = container = _open(source)
        still = av.stream.Disposition.attached_pic
        stream = next((each for each in container.streams.video if not each.disposition & still), None)
        fault = None
        if stream is None or container.format.name in _TEXT_FORMATS:
            fault = "it holds sound but no video" if container.streams.audio else "it holds no video"
        elif stream.codec_context is None:
            fault = "its video codec is unknown"
        elif stream.width * stream.height > MAX_PIXELS:
            fault = f"its {stream.width}x{stream.height} frames are over the limit of 8192x8192"
        if fault or stream is None:
            container.close()
            raise InputError(f"{self._shown}: {fault}")

        self._stream = stream
        self._unstamped = container.format.name in _UNSTAMPED_FORMATS
        rate = float((self._unstamped and source.fps) or stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
        self._period = 1 / rate
        self._first_notes: tuple[str, ...] = ()
        if self._unstamped and not (source.live or source.fps):
            self._first_notes = (f"the file has no timestamps, so it is taken at {rate:g} frames a second; see --fps",)
        self._pixel_aspect = min(max(float(stream.sample_aspect_ratio or 1), 1 / MAX_STRETCH), MAX_STRETCH)
        self.codec: str = stream.codec_context.codec.canonical_name
        self._copier: PacketCopier | None = None
        if keeps_packets and self.codec in KEPT_CODECS:
            with suppress(av.FFmpegError):  # Its header is one that only a decoder can make sense of.
                self._copier = PacketCopier(stream)
        self.rate = rate
        self._converter = Converter()
        self.duration: float | None = container.duration / av.time_base if container.duration else None
        if container.format.name == "avi" and stream.frames and stream.time_base:
            self.duration = float(stream.frames * stream.time_base)  # FFmpeg shortens its own figure to fit the file.
        if source.live and container.format.name == "image2":
            self.duration = None
        self._live = source.live and not self.duration
        self.comes_in_segments = container.format.name in ("hls", "dash")
        self.last_packet_at = -math.inf
        """By `monotonic`."""
        self.size: Size = stream.width, stream.height
        self.recorded = _stated_start(container)
        """When it began. With no time zone, it is the recorder's local time."""
        if source.kind == "file":
            self.recorded = self.recorded or start_in_name(Path(source.address))

    def close(self) -> None:
        self._container.close()

    def frames(self, interval: float | None = None) -> Iterator[Frame]:
        """Gives every frame that can be decoded. Damage is reported after the last.

        With the `interval` at which they will be analysed, those in between may come without a picture.
        """
        time = reach = 0.0
        count = 0
        damaged_after: int | None = None
        damaged_at = 0.0
        skipper = FrameSkipper(self._stream, interval) if interval and can_skip(self._stream) else None

        def stamped() -> Iterator[tuple[Frame, float | None]]:
            nonlocal reach, count, damaged_after
            frame = None
            for decoded, reach in self._decoded(skipper):  # noqa: B007
                if isinstance(decoded, SkippedFrame):
                    frame = frame and frame.without_picture()
                else:
                    if (decoded is None or decoded.is_corrupt) and damaged_after is None and count:
                        damaged_after = count - 1
                    frame = frame if decoded is None else self._frame(decoded)
                if frame and decoded is not None:
                    yield frame, self._stamp(decoded.time, count)
                    count += 1

        clock = FrameClock(self._period, 0 if self._live else LOOKAHEAD)
        notes = self._first_notes
        guessed = self._live
        for index, (frame, time) in enumerate(clock.timed(stamped())):
            if clock.guesses and not guessed:
                guessed = True
                notes += (f"from about {timecode(time)}, some timestamps are missing or wrong, so those were guessed",)
            damaged_at = time if damaged_after is None or index <= damaged_after else damaged_at
            yield replace(frame, index=index, time=time, notes=notes)
            notes = ()

        if not count:
            raise InputError(f"{self._shown}: no frame of it can be decoded")
        if self.duration and reach < self.duration - max(MISSING_SECONDS, 2 * self._period):
            raise InputError(
                f"{self._shown}: cut off at {timecode(time)} of {timecode(self.duration)}; results so far are kept"
            )
        if damaged_after is not None:
            raise InputError(
                f"{self._shown}: damaged at {timecode(damaged_at)}; the frames that could be read are kept"
            )

    def undecoded_frames(self) -> Iterator[Frame]:
        """Gives a frame for each packet, which is decoded only if its picture is asked for."""
        if not (copier := self._copier):
            yield from self.frames()
            return

        def stamped() -> Iterator[tuple[Packet, float | None]]:
            with suppress(av.FFmpegError, IndexError):
                for count, packet in enumerate(each for each in self._container.demux(self._stream) if each.size):
                    self.last_packet_at = monotonic()
                    ticks = packet.pts if packet.dts is None else packet.dts
                    stamp = None if ticks is None or not packet.time_base else float(ticks * packet.time_base)
                    copier.add(packet)
                    yield from ((each, self._stamp(stamp, count)) for each in copier.take(stamp))

        def picture(group: list[Packet], count: int, size: Size) -> np.ndarray:
            found = on_demand.picture(group, count)
            return self._converter.rgb(found, size, 0) if found else np.zeros((size[1], size[0], 3), np.uint8)

        on_demand = OnDemandDecoder()
        group: list[Packet] = []
        for index, (packet, time) in enumerate(FrameClock(self._period, 0).timed(stamped())):
            if packet.keyframe:
                group = []
            group.append(packet)
            if not all(packet.format.size):  # The stream was opened before it had said its size.
                found = on_demand.picture(group, len(group))
                self._stream.codec_context.width = found.width if found else 0
                self._stream.codec_context.height = found.height if found else 0
                packet = replace(packet, format=replace(packet.format, size=self._coded_size))
            if all(size := self._square_pixels(packet.format.size)):
                yield Frame(index, time, size, partial(picture, group, len(group), size), packets=(packet,))

    @property
    def _coded_size(self) -> Size:
        return self._stream.codec_context.width, self._stream.codec_context.height

    def _square_pixels(self, size: Size) -> Size:
        return round(size[0] * max(self._pixel_aspect, 1)), round(size[1] / min(self._pixel_aspect, 1))

    def _stamp(self, stated: float | None, index: int) -> float | None:
        if not self._unstamped:
            return stated
        return monotonic() if self._live else index * self._period

    def _frame(self, decoded: av.VideoFrame) -> Frame:
        """It has no index or time yet."""
        packets = self._copier.take(None if self._unstamped else decoded.time) if self._copier else None
        frame = self._converter.frame(decoded, self._square_pixels((decoded.width, decoded.height)))
        return frame if packets is None or decoded.rotation else replace(frame, packets=packets)

    def _decoded(self, skipper: FrameSkipper | None) -> Iterator[tuple[av.VideoFrame | SkippedFrame | None, float]]:
        """Gives each frame, or None for damage, with the latest time that any stream's packets have reached."""
        reach = 0.0
        codec = self._stream.codec_context

        def given(frame: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame | SkippedFrame | None, float]]:
            skipped = skipper.skipped_before(frame.pts) if skipper and frame and frame.pts is not None else []
            return ((each, reach) for each in (*skipped, frame))

        try:
            for packet in skipper.steer(self._container.demux()) if skipper else self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
                    reach = max(reach, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index != self._stream.index and packet.size:
                    continue
                self.last_packet_at = monotonic()
                try:
                    frames: Sequence[av.VideoFrame | None] = codec.decode(packet) if packet.size else ()
                except av.FFmpegError:
                    frames = [None]
                if self._copier and packet.size:
                    self._copier.add(packet)
                for frame in frames:
                    yield from given(frame)
        except (av.FFmpegError, IndexError):
            yield None, reach
        with suppress(av.FFmpegError):
            for frame in codec.decode(None):
                frame.time_base = self._stream.time_base
                yield from given(frame)
        if skipper:
            yield from ((each, reach) for each in skipper.skipped_before(math.inf))


def _stated_start(container: InputContainer) -> datetime | None:
    if container.format.name == "dhav" and container.start_time:  # Its timestamps are the recorder's own clock.
        return datetime.fromtimestamp(container.start_time / av.time_base, UTC).replace(tzinfo=None)
    for key in ("creation_time", "date"):
        with suppress(KeyError, ValueError):
            start = datetime.fromisoformat(text := container.metadata[key])
            if ":" in text and start.year > UNSET_CLOCK_YEAR:
                return start
    return None


def _open(source: Source) -> InputContainer:
    deadline = monotonic() + NETWORK_TIMEOUT
    try:
        if source.kind == "webcam":
            if sys.platform not in ("linux", "darwin"):
                raise InputError(f"{source.shown}: webcams work on Linux and macOS; here, serve it as a stream")
            device = (
                (f"/dev/video{source.address}", "v4l2") if sys.platform == "linux" else (source.address, "avfoundation")
            )
            return av.open(device[0], "r", device[1], {} if sys.platform == "linux" else {"framerate": "30"})
        if source.kind == "stream":
            options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000"} | tls_options(source, NETWORK_TIMEOUT)
            timeout = NETWORK_TIMEOUT, SEGMENT_TIMEOUT if ".m3u8" in source.address else NETWORK_TIMEOUT / 2
            return av.open(source.address, "r", options=options, timeout=timeout, metadata_errors="replace")
        if Path(source.address).is_file() and not Path(source.address).stat().st_size:
            raise InputError(f"{source.shown}: the file is empty")
        return av.open(f"file:{source.address}", "r", metadata_errors="replace")
    except av.FFmpegError as error:
        # PyAV's own message quotes the URL with its password, so neither it nor the error is passed on.
        late = source.kind == "stream" and monotonic() >= deadline
        cause = f"no answer within {NETWORK_TIMEOUT:.0f} s" if late else _cause(error, source)
    raise InputError(f"{source.shown}: {cause}")


def _cause(error: av.FFmpegError, source: Source) -> str:
    if source.kind != "file" or not isinstance(error, av.InvalidDataError | av.EOFError):
        return str(error.strerror)
    with Path(source.address).open("rb") as file:
        if file.read(8).endswith(b"ftyp"):
            return "this MP4 or MOV file has no index, as happens when a recording or a copy is interrupted"
    return "not a video in a known format"
