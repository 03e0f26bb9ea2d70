"""Turns the decoder's planes into upright RGB and grey pictures, each only when it is asked for."""

import threading
from functools import partial

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from sitewatch.core.boxes import Size
from sitewatch.core.frame import Frame
from sitewatch.core.letterbox import resize

_PLANAR = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
"""They have a plane for the brightness and one for each of two colours, with a byte to a pixel."""
_INTERLEAVED_COLOURS = {"nv12"}


class Converter:
    """Serves one source, on any thread."""

    def __init__(self) -> None:
        # Each is slow to set up again for another size.
        self._whole = VideoReformatter()
        self._small = VideoReformatter()
        self._converting = threading.Lock()

    def frame(self, decoded: av.VideoFrame, size: Size) -> Frame:
        """Gives it stretched to `size` and then turned upright, with no index or time yet."""
        turns = round(decoded.rotation / 90) % 4
        pixels = decoded.format.name
        return Frame(
            index=0,
            time=0.0,
            size=_turned(size, turns),
            to_rgb=partial(self.rgb, decoded, size, turns),
            to_grey=partial(_grey, decoded, turns) if pixels in _PLANAR | _INTERLEAVED_COLOURS else None,
            to_shrunk=partial(self._shrunk, decoded, turns) if pixels in _PLANAR else None,
        )

    def rgb(self, decoded: av.VideoFrame, size: Size, turns: int) -> np.ndarray:
        return self._converted(self._whole, decoded, size, turns)

    def _shrunk(self, decoded: av.VideoFrame, turns: int, size: Size) -> np.ndarray:
        """Shrinks the planes first, with OpenCV, which does that in under half of FFmpeg's time."""
        size = _turned(size, turns)
        small = av.VideoFrame(*size, decoded.format.name)
        small.colorspace = decoded.colorspace
        small.color_range = decoded.color_range
        for plane, smaller in zip(decoded.planes, small.planes, strict=True):
            _pixels(smaller)[:] = resize(_pixels(plane), (smaller.width, smaller.height))
        return self._converted(self._small, small, size, turns)

    def _converted(self, reformatter: VideoReformatter, frame: av.VideoFrame, size: Size, turns: int) -> np.ndarray:
        with self._converting:
            rgb = reformatter.reformat(frame, *size, format="rgb24", interpolation=Interpolation.BILINEAR, threads=1)
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns))


def _grey(frame: av.VideoFrame, turns: int, size: Size) -> np.ndarray:
    grey = np.rot90(resize(_pixels(frame.planes[0]), _turned(size, turns)), turns).copy()
    if frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"):
        return grey
    return cv2.addWeighted(grey, 255 / 219, grey, 0, -16 * 255 / 219)  # Video runs from 16 to 235.


def _pixels(plane: VideoPlane) -> np.ndarray:
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)  # type: ignore[call-overload]
    return rows[:, : plane.width]


def _turned(size: Size, turns: int) -> Size:
    return (size[1], size[0]) if turns % 2 else size
