"""Videos for the tests, and readers of what `watch` writes."""

import csv
import itertools
import json
import os
import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np

from sitewatch import assets

NOISE_SEED = os.environ.get("SITEWATCH_TEST_NOISE")
MILLISECOND = Fraction(1, 1000)


def demo_frames(count, start=0):
    with av.open(assets.DEMO_CLIP) as video:
        frames = itertools.islice(video.decode(video=0), start, start + count)
        return [with_noise(frame.to_ndarray(format="rgb24")) for frame in frames]


def with_noise(pixels):
    """With SITEWATCH_TEST_NOISE, pixels move by a level or two. That stands in for another processor's rounding."""
    if not NOISE_SEED:
        return pixels
    rng = np.random.default_rng([int(NOISE_SEED), zlib.crc32(np.ascontiguousarray(pixels))])
    return (pixels + rng.integers(-2, 3, pixels.shape, np.int16)).clip(0, 255).astype(np.uint8)


def write_video(
    path, frames, fps=10, times=None, codec="libx264", pixels="yuv420p", kind=None, options=None, keyframe_seconds=2
):
    """H.264 has a keyframe every two seconds by default, as a camera's does."""
    with av.open(f"file:{path}", "w", kind, options) as video:
        x264 = {"preset": "ultrafast", "crf": "18", "g": str(round(keyframe_seconds * fps))}
        settings = {"libx264": x264, "libx265": {"x265-params": "log-level=none"}}
        stream = video.add_stream(codec, rate=Fraction(fps), options=settings.get(codec))
        stream.pix_fmt = pixels
        if times:
            stream.codec_context.time_base = MILLISECOND
        for index, image in enumerate(frames):
            if not index:
                stream.height, stream.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            if pixels == "rgb8":
                frame = frame.reformat(format=pixels)
            if times:
                frame.pts, frame.time_base = round(1000 * times[index]), MILLISECOND
            video.mux(stream.encode(frame))
        video.mux(stream.encode(None))
    return path


def mark_rotation(path, clockwise):
    """Set an MP4's display matrix, as a phone does."""
    content = bytearray(path.read_bytes())
    cos, sin = (round(f(np.radians(clockwise))) << 16 for f in (np.cos, np.sin))
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, cos, sin, 0, -sin, cos)
    path.write_bytes(content)


def played(path):
    """The times of the frames that a player would show."""
    with av.open(path) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        return [frame.time for frame in video.decode(stream)]


def events_in(folder):
    return [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def texture(width, height, seed):
    rng = np.random.default_rng(seed)
    layers = (cv2.resize(rng.uniform(0, 1, (height // k + 2, width // k + 2)), (width, height)) for k in (4, 12))
    return np.dstack([(40 + 90 * sum(layers)).astype(np.uint8)] * 3)


class Crowd:
    """Textured figures that walk to the right across a textured yard, and come round again."""

    def __init__(self, seed=0, count=10):
        self.yard = texture(320, 240, seed)
        self.figures = [texture(16, 40, 100 + index) for index in range(count)]
        rng = np.random.default_rng(1)
        self.places = np.column_stack([rng.uniform(0, 320, count), np.linspace(5, 195, count)])

    def frames(self, seconds, fps=10, speed=20, first_speed=None):
        """`speed` is in pixels a second. The first figure may have its own."""
        speeds = np.full(len(self.figures), float(speed))
        speeds[:1] = speed if first_speed is None else first_speed
        for _ in range(round(seconds * fps)):
            self.places[:, 0] = (self.places[:, 0] + speeds / fps) % 336
            image = np.pad(self.yard, ((0, 0), (16, 16), (0, 0)))
            for figure, (x, y) in zip(self.figures, self.places.astype(int), strict=True):
                image[y : y + 40, x : x + 16] = figure
            yield np.ascontiguousarray(image[:, 16:-16])
