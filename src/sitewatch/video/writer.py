"""Encodes H.264 that a browser plays, and writes it to MP4 files."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np

from sitewatch.core.boxes import Size, size_of
from sitewatch.core.letterbox import Letterbox
from sitewatch.core.packets import Packet, VideoFormat

TICK = Fraction(1, 90_000)
LAST_FRAME_SECONDS = 0.1
Layout = Literal["growing", "endless"]
_MOV_FLAGS: dict[Layout, str] = {
    # It is written in fragments, so it plays however the program ends. Closing makes it an ordinary file.
    "growing": "hybrid_fragmented+frag_keyframe+delay_moov",
    # It stays in fragments, so that no index of its frames grows in memory for days.
    "endless": "frag_keyframe+delay_moov+default_base_moof+skip_trailer",
}


class Encoder:
    """Gives one packet for each picture, at once and in order."""

    def __init__(self, size: Size, fps: float, keyframe_seconds: float, threads: int = 0) -> None:
        self.size = size[0] + size[0] % 2, size[1] + size[1] % 2
        self._codec = codec = av.CodecContext.create("libx264", "w")
        codec.width, codec.height = self.size
        codec.framerate = Fraction(fps).limit_denominator(1001)
        codec.thread_count = threads
        codec.pix_fmt = "yuv420p"
        codec.time_base = TICK
        codec.options = {"preset": "ultrafast", "crf": "25", "tune": "zerolatency"}
        self._keyframe_seconds = keyframe_seconds
        self._last_keyframe = -np.inf
        self._last_stamp = -1

    def encode(self, image: np.ndarray, time: float) -> Packet:
        if size_of(image) != self.size:
            image = Letterbox.onto(size_of(image), self.size).apply(image)
        planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = self._last_stamp = max(round(time / TICK), self._last_stamp + 1)
        frame.time_base = TICK
        if time - self._last_keyframe >= self._keyframe_seconds:
            frame.pict_type = av.video.frame.PictureType.I
            self._last_keyframe = time
        (packet,) = self._codec.encode(frame)
        return Packet(bytes(packet), packet.is_keyframe, time, VideoFormat("h264", self.size))


class Mp4Writer:
    """Writes H.264 packets, the first of which must be a keyframe."""

    def __init__(self, path: Path, size: Size, layout: Layout, start: float = 0.0) -> None:
        """The frame at `start` is at time 0 in the file."""
        self._container = av.open(f"file:{path}", "w", "mp4", {"movflags": _MOV_FLAGS[layout], "flush_packets": "1"})
        self._stream = self._container.add_mux_stream("h264", width=size[0], height=size[1])
        self._stream.time_base = TICK
        self._start = start
        self._last_stamp = -1

    def write(self, frame: Packet) -> None:
        packet = av.Packet(frame.data)
        packet.stream = self._stream
        packet.is_keyframe = frame.keyframe
        packet.time_base = TICK
        packet.duration = round(LAST_FRAME_SECONDS / TICK)
        packet.dts = self._last_stamp = max(round((frame.time - self._start) / TICK), self._last_stamp + 1)
        packet.pts = max(round((frame.time + frame.lead - self._start) / TICK), self._last_stamp)
        self._container.mux(packet)

    def close(self) -> None:
        self._container.close()


class VideoWriter:
    """Encodes pictures into a file, with a keyframe and a new fragment each second."""

    def __init__(self, path: Path, size: Size, layout: Layout = "growing") -> None:
        self._encoder = Encoder(size, fps=30, keyframe_seconds=1)
        self.size = self._encoder.size
        self._file = Mp4Writer(path, self.size, layout)

    def write(self, image: np.ndarray, time: float) -> Packet:
        self._file.write(frame := self._encoder.encode(image, time))
        return frame

    def close(self) -> None:
        self._file.close()


def copy_packets(stream: av.VideoStream, timed: Iterable[tuple[av.Packet, float]], clip: Path) -> list[float]:
    """Writes packets of a stream that was encoded here as an MP4 file that starts at 0. Returns their given times."""
    times = []
    with av.open(f"file:{clip}", "w", "mp4", {"movflags": "faststart"}) as target:
        copy = target.add_stream_from_template(stream)
        copy.time_base = TICK
        for packet, time in timed:
            times.append(time)
            packet.stream = copy
            packet.time_base = TICK
            packet.duration = round(LAST_FRAME_SECONDS / TICK)
            packet.pts = packet.dts = round((time - times[0]) / TICK)
            target.mux(packet)
    return times


def cut_clip(video: Path, clip: Path, start: float, end: float) -> list[float]:
    """Copies a stretch of a video written here, from the keyframe before `start`. Returns its frames' times there."""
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
