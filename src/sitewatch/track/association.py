"""The two ways of deciding which detection continues which track."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import as_boxes, centres, iou, sides
from sitewatch.core.detections import Detections
from sitewatch.track.kalman import GATE
from sitewatch.track.matching import Pairing
from sitewatch.track.tracklet import Tracklet

P = dict(app=0.3, lim=1.0, low=0.5, tent=0.8, rec=1.0, reach=0.5, speed=0.6, grow=0.0, age=0.1, miniou=0.1, size=1.4)


@dataclass(frozen=True)
class Evidence:
    """What is known about one moment's tracks (rows) and detections (columns)."""

    tracks: Sequence[Tracklet]
    found: Detections
    sure: np.ndarray
    """Per detection, whether it is over the detector's threshold."""
    unlikeness: np.ndarray
    """Appearance distances, scaled so that 1 is the most that one person is expected to differ by."""
    time: float

    def pairing(self) -> Pairing:
        return Pairing(np.array([track.class_index for track in self.tracks])[:, None] == self.found.classes)

    def each(self, attribute: str) -> np.ndarray:
        return np.array([getattr(track, attribute) or 0 for track in self.tracks])

    def overlaps(self) -> np.ndarray:
        return iou(as_boxes([track.filter.box() for track in self.tracks]), self.found.boxes)


def cascade(evidence: Evidence) -> dict[int, int]:
    """Deep SORT as published: by appearance, the most recently seen first, with motion as a veto; then by overlap."""
    pairing, confirmed, misses = evidence.pairing(), evidence.each("id") > 0, evidence.each("misses")
    distances = np.array([track.filter.distances(evidence.found.boxes) for track in evidence.tracks])
    costs = np.where(distances <= GATE, evidence.unlikeness, np.inf)
    for age in np.unique(misses):
        pairing.match(costs, 1.0, confirmed & (misses == age), evidence.sure)
    pairing.match(1 - evidence.overlaps(), 0.7, misses == 0, evidence.sure)
    return pairing.pairs


def overlap_first(evidence: Evidence) -> dict[int, int]:
    """Overlap decides and appearance settles doubts. Faint boxes may continue a track, and lost people are sought."""
    pairing, confirmed, sure = evidence.pairing(), evidence.each("id") > 0, evidence.sure
    overlaps, unlikeness = evidence.overlaps(), evidence.unlikeness
    unseen = evidence.time - evidence.each("seen")
    costs = 1 - overlaps + P["app"] * unlikeness.clip(0, 2.5) + P["age"] * unseen[:, None].clip(0, 1)
    pairing.match(np.where(overlaps >= P["miniou"], costs, np.inf), P["lim"] + P["app"], confirmed, sure)
    pairing.match(1 - overlaps, P["low"], confirmed & (unseen < 1), ~sure)

    expected = as_boxes([track.filter.box() for track in evidence.tracks])
    last_seen = as_boxes([track.seen_box for track in evidence.tracks])
    heights, places = sides(last_seen)[:, 1:], centres(evidence.found.boxes)
    strides = np.minimum(*(np.linalg.norm(centres(boxes)[:, None] - places, axis=2) for boxes in (expected, last_seen)))
    strides /= heights * (P["reach"] + P["speed"] * unseen[:, None].clip(0, 2))
    growth = np.abs(np.log(sides(evidence.found.boxes)[:, 1] / heights))
    reachable = (strides < 1) & (growth < np.log(P["size"]))
    pairing.match(
        np.where(reachable & (unlikeness < P["rec"]), unlikeness + strides, np.inf), 1 + P["rec"], confirmed, sure
    )
    pairing.match(1 - overlaps, P["tent"], ~confirmed, np.ones_like(sure))
    pairing.match(
        np.where(reachable & (unlikeness < P["rec"]), unlikeness + strides, np.inf), 1 + P["rec"], ~confirmed, sure
    )
    return pairing.pairs
