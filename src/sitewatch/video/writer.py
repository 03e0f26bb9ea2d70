"""H.264 files that a browser plays."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.images import size_of
from sitewatch.core.letterbox import Letterbox

_TICK = Fraction(1, 90_000)
KEYFRAME_SECONDS = 1.0


class VideoWriter:
    """Writes in fragments of a second, so that the file plays however the program ends."""

    def __init__(self, path: Path, size: Size) -> None:
        self._size = size[0] + size[0] % 2, size[1] + size[1] % 2
        options = {"movflags": "hybrid_fragmented+frag_keyframe", "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", "mp4", options)
        encoding = {"preset": "superfast", "crf": "24", "tune": "zerolatency"}
        self._stream = self._container.add_stream("libx264", rate=30, options=encoding, time_base=_TICK)
        self._stream.width, self._stream.height = self._size
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK
        self._last_stamp, self._last_keyframe = -1, -KEYFRAME_SECONDS

    def write(self, image: np.ndarray, time: float) -> None:
        if size_of(image) != self._size:
            image = Letterbox.onto(size_of(image), self._size).apply(image)
        frame = av.VideoFrame.from_ndarray(image, format="rgb24")
        frame.pts = self._last_stamp = max(round(time / _TICK), self._last_stamp + 1)
        frame.time_base = _TICK
        if time - self._last_keyframe >= KEYFRAME_SECONDS:
            frame.pict_type, self._last_keyframe = av.video.frame.PictureType.I, time
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


def cut_clip(video: Path, clip: Path, start: float, end: float) -> None:
    """Copy a stretch of a video written here, from the keyframe before `start`, without encoding it again."""
    partial = clip.with_name(f".{clip.name}.partial")
    try:
        with av.open(f"file:{video}") as source, av.open(f"file:{partial}", "w", "mp4") as target:
            stream = source.streams.video[0]
            copy = target.add_stream_from_template(stream)
            tick = stream.time_base or _TICK
            source.seek(round(max(start, 0) / tick), stream=stream)
            first = None
            for packet in source.demux(stream):
                if packet.pts is None or (first is not None and packet.pts * tick > end):
                    break
                first = packet.pts if first is None else first
                packet.pts = packet.dts = packet.pts - first
                packet.stream = copy
                target.mux(packet)
        partial.replace(clip)
    finally:
        partial.unlink(missing_ok=True)
