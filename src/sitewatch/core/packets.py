"""Compressed video, as a camera sends it or an encoder gives it."""

from dataclasses import dataclass, field

from sitewatch.core.boxes import Size


@dataclass(frozen=True)
class VideoFormat:
    codec: str
    """`h264` or `hevc`."""
    size: Size
    plays_in_browsers: bool = True
    rotate: int = 0
    aspect: float | None = None
    """How its pictures must be turned and stretched, as in a camera's settings."""


@dataclass(frozen=True, slots=True)
class Packet:
    """One picture in Annex B form. A keyframe holds all that is needed to decode from there."""

    data: bytes = field(repr=False)
    keyframe: bool
    time: float
    """When it is decoded, in seconds."""
    format: VideoFormat
    lead: float = 0.0
    """How much later it is shown, in a stream that has B-frames."""
