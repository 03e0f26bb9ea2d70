"""H.264 that a browser plays."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.images import size_of
from sitewatch.core.letterbox import Letterbox

TICK = Fraction(1, 90_000)


class Encoding:
    """Sets up an encoder that gives one packet for each frame, at once and in order, and makes its frames."""

    def __init__(self, context: av.VideoCodecContext, size: Size, keyframe_seconds: float) -> None:
        self.size = context.width, context.height = size[0] + size[0] % 2, size[1] + size[1] % 2
        context.pix_fmt, context.time_base = "yuv420p", TICK
        context.options = {"preset": "ultrafast", "crf": "25", "tune": "zerolatency"}
        self._keyframe_seconds, self._last_keyframe, self._last_stamp = keyframe_seconds, -np.inf, -1

    def frame(self, image: np.ndarray, time: float) -> av.VideoFrame:
        if size_of(image) != self.size:
            image = Letterbox.onto(size_of(image), self.size).apply(image)
        planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = self._last_stamp = max(round(time / TICK), self._last_stamp + 1)
        frame.time_base = TICK
        if time - self._last_keyframe >= self._keyframe_seconds:
            frame.pict_type, self._last_keyframe = av.video.frame.PictureType.I, time
        return frame


class VideoWriter:
    """Writes in fragments of a second, so that the file plays however the program ends."""

    def __init__(self, path: Path, size: Size) -> None:
        options = {"movflags": "hybrid_fragmented+frag_keyframe", "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", "mp4", options)
        self._stream = self._container.add_stream("libx264", rate=30, time_base=TICK)
        self._encoding = Encoding(self._stream.codec_context, size, keyframe_seconds=1)

    def write(self, image: np.ndarray, time: float) -> None:
        self._container.mux(self._stream.encode(self._encoding.frame(image, time)))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


def copy_packets(stream: av.VideoStream, timed: Iterable[tuple[av.Packet, float]], clip: Path) -> list[float]:
    """Write packets of a stream that was encoded here as an MP4 file that starts at 0. Returns their times as given."""
    times = []
    with av.open(f"file:{clip}", "w", "mp4", {"movflags": "faststart"}) as target:
        copy = target.add_stream_from_template(stream)
        copy.time_base = TICK
        for packet, time in timed:
            times.append(time)
            packet.stream, packet.time_base, packet.duration = copy, TICK, round(0.1 / TICK)
            packet.pts = packet.dts = round((time - times[0]) / TICK)
            target.mux(packet)
    return times


def cut_clip(video: Path, clip: Path, start: float, end: float) -> list[float]:
    """Copy a stretch of a video written here, from the keyframe before `start`. Returns its frames' times there."""
    with av.open(f"file:{video}") as source:
        stream = source.streams.video[0]
        tick = stream.time_base or TICK
        source.seek(round(max(start, 0) / tick), stream=stream)

        def stretch() -> Iterator[tuple[av.Packet, float]]:
            for packet in source.demux(stream):
                if packet.pts is None:
                    return
                time = float(packet.pts * tick)
                yield packet, time
                if time >= end:
                    return

        return copy_packets(stream, stretch(), clip)
