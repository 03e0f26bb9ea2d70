"""Keeps a camera's own packets, and decodes them only when a picture is wanted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import av
from av.bitstream import BitStreamFilterContext

from sitewatch.core.packets import Packet, VideoFormat

KEPT_CODECS = ("h264", "hevc")
"""Any other, such as MJPEG, is smaller and plays better when it is encoded afresh."""
MAX_LEAD = 2.0
"""Seconds. A packet that claims to be shown later than this has a wrong timestamp."""
_BROWSER_PIXELS = (None, "yuv420p", "yuvj420p")
_START_CODES = (b"\0\0\1", b"\0\0\0\1")
_MILLISECONDS = 1000


class PacketCopier:
    """Gathers a stream's packets, each made whole in itself."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self._codec = stream.codec_context.codec.canonical_name
        self._annex_b = BitStreamFilterContext(f"{self._codec}_mp4toannexb", stream)
        extradata = stream.codec_context.extradata or b""
        # An RTSP camera may give its parameter sets only once, as the stream is opened.
        self._parameter_sets = extradata if extradata.startswith(_START_CODES) else b""
        self._waiting: list[tuple[bytes, bool, float | None]] = []
        self._started = False

    def add(self, packet: av.Packet) -> None:
        """This empties `packet`, so decode it first."""
        keyframe = packet.is_keyframe
        shown_at = None if packet.pts is None or not packet.time_base else float(packet.pts * packet.time_base)
        self._started |= keyframe
        if not self._started:
            return
        with suppress(av.FFmpegError):
            data = b"".join(map(bytes, self._annex_b.filter(packet)))
            self._waiting.append((self._parameter_sets * keyframe + data, keyframe, shown_at))

    def take(self, stamp: float | None) -> tuple[Packet, ...]:
        """Gives those that have come, all decoded at time 0, which is `stamp` on the stream's own clock."""
        context = self._stream.codec_context
        plays = self._codec == "h264" and context.pix_fmt in _BROWSER_PIXELS
        video_format = VideoFormat(self._codec, (context.width, context.height), plays)
        waiting, self._waiting = self._waiting, []
        leads = [0.0 if stamp is None or shown_at is None else shown_at - stamp for _, _, shown_at in waiting]
        return tuple(
            Packet(data, keyframe, 0.0, video_format, lead if 0 < lead < MAX_LEAD else 0.0)
            for (data, keyframe, _), lead in zip(waiting, leads, strict=True)
        )


class OnDemandDecoder:
    """Decodes from the last keyframe up to the picture that is wanted, or on from where it last stopped."""

    def __init__(self) -> None:
        self._group: Sequence[Packet] = ()
        self._position = 0
        self._codec: av.CodecContext | None = None
        self._latest: av.VideoFrame | None = None

    def picture(self, group: Sequence[Packet], count: int) -> av.VideoFrame | None:
        """Gives the latest picture that the first `count` packets of a group hold. The group starts with a keyframe."""
        if not self._codec or group is not self._group or count < self._position:
            self._codec = _decoder_for(group[0].format)
            self._group = group
            self._position = 0
            self._latest = None
        for packet in group[self._position : count]:
            self._latest = next(reversed(_decode(self._codec, av.Packet(packet.data))), self._latest)
        self._position = count
        if not self._latest:  # With B-frames, the decoder holds its first pictures back until it is drained.
            self._latest = next(reversed(_decode(self._codec, None)), None)
            self._codec = None
        return self._latest


def decoded(packets: Iterable[Packet]) -> Iterator[tuple[av.VideoFrame, float, VideoFormat]]:
    """Gives each picture with the time at which it is shown. The format may change at a keyframe."""
    for video_format, run in groupby(packets, lambda packet: packet.format):
        codec = _decoder_for(video_format)
        for packet in _stamped(run):
            for frame in _decode(codec, packet):
                yield frame, (frame.pts or 0) / _MILLISECONDS, video_format


def _stamped(packets: Iterable[Packet]) -> Iterator[av.Packet | None]:
    for packet in packets:
        stamped = av.Packet(packet.data)
        stamped.pts = round((packet.time + packet.lead) * _MILLISECONDS)
        yield stamped
    yield None


def _decoder_for(video_format: VideoFormat) -> av.CodecContext:
    codec = av.CodecContext.create(video_format.codec, "r")
    codec.thread_count = 1
    return codec


def _decode(codec: av.CodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
    """A damaged packet gives no picture."""
    try:
        return codec.decode(packet)  # type: ignore[attr-defined]
    except av.FFmpegError:
        return []
