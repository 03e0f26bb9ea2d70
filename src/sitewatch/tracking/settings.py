"""The tracker's parameters, and its two presets."""

from dataclasses import dataclass
from typing import Literal

TrackerName = Literal["default", "deep-sort"]


@dataclass(frozen=True)
class TrackerSettings:
    matching: Literal["overlap-first", "cascade"] = "overlap-first"
    detection_interval: float = 0.34
    """The most seconds that may pass between two runs of the detector."""
    low_confidence: float = 0.3
    """The lowest score that may continue a track, as a share of the detector's threshold."""
    new_track_margin: float = 0.35
    """The lowest score that may start a track, as a share of the way from that threshold to 1."""
    min_hits: int = 3
    """A track is confirmed by this many detections in a row."""
    min_seconds: float | None = 0.25
    """It is also confirmed by two detections this far apart."""
    sparse_interval: float | None = 1.3
    """When detections are more seconds apart than this, one confirms a track, since there may be no second."""
    max_age: float = 4.0
    """Seconds after which a lost track is dropped."""
    flow_gain: float = 0.5
    """How far a track's velocity moves towards the optical flow in its box, each time that the flow is measured."""
    gallery_size: int = 100
    """How many of a track's latest appearance embeddings are kept."""
    max_cosine_share: float = 0.5
    """The greatest cosine distance between two views of one person, as a share of the appearance model's threshold."""
    max_occlusion: float = 0.3
    """A box that another covers by more than this share is kept out of the gallery."""
    min_iou: float = 0.02
    """The overlap that a high-confidence box needs to continue a track."""
    low_confidence_iou: float = 0.5
    tentative_iou: float = 0.2
    """The overlaps that a low-confidence box needs, and that any box needs to continue an unconfirmed track."""
    same_box_iou: float = 0.7
    """With this overlap it is the same person however they look, as when the light is switched on."""
    recovery_reach: float = 0.5
    recovery_speed: float = 0.6
    """A lost person is sought within `recovery_reach` body heights, and this many more for each second unseen."""
    max_growth: float = 1.7
    """A recovered person's height may differ from the lost one's by this factor."""


TRACKERS: dict[TrackerName, TrackerSettings] = {
    "default": TrackerSettings(),
    "deep-sort": TrackerSettings(
        matching="cascade",
        detection_interval=0.1,
        low_confidence=1.0,
        new_track_margin=0.0,
        min_seconds=None,
        sparse_interval=None,
        max_age=1.0,
        flow_gain=0.0,
        max_cosine_share=0.6,
        max_occlusion=1.0,
    ),
}
