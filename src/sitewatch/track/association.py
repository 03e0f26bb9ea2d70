"""The two ways of deciding which detection continues which track."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import as_boxes, centres, iou, sides
from sitewatch.core.detections import Detections
from sitewatch.track.kalman import GATE
from sitewatch.track.matching import Pairing
from sitewatch.track.tracklet import Tracklet

LEAST_OVERLAP = 0.02
FAINT_OVERLAP = 0.5
NEW_OVERLAP = 0.2
"""What a box needs to continue a track: a sure box, a faint one, and any box for a track not yet confirmed."""
SAME_BOX = 0.7
"""With this overlap it is the same person however they look, as when the light is switched on."""
APPEARANCE_WEIGHT = 1.0
STALENESS_WEIGHT = 0.1
REACH = 0.5
WALKING_SPEED = 0.6
"""A lost person is sought within `REACH` body heights, and this many more for each second unseen."""
GREATEST_GROWTH = 1.7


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
    overlaps, unseen = evidence.overlaps(), evidence.time - evidence.each("seen")
    doubts = APPEARANCE_WEIGHT * evidence.unlikeness.clip(0, 2.5) + STALENESS_WEIGHT * unseen[:, None].clip(0, 1)
    costs = np.where(overlaps >= LEAST_OVERLAP, 1 - overlaps + doubts, np.inf)
    recovery = _recovery_costs(evidence, unseen)

    pairing.match(costs, 1 + APPEARANCE_WEIGHT, confirmed, sure)
    pairing.match(1 - overlaps, 1 - FAINT_OVERLAP, confirmed & (unseen < 1), ~sure)
    pairing.match(recovery, 2, confirmed, sure)
    pairing.match(1 - overlaps, 1 - SAME_BOX, confirmed & (unseen < 1), sure)
    pairing.match(1 - overlaps, 1 - NEW_OVERLAP, ~confirmed, np.ones_like(sure))
    pairing.match(recovery, 2, ~confirmed, sure)
    return pairing.pairs


def _recovery_costs(evidence: Evidence, unseen: np.ndarray) -> np.ndarray:
    """Under 2 for someone who looks alike, is as tall, and is near where the track was last seen or is expected."""
    expected = as_boxes([track.filter.box() for track in evidence.tracks])
    last_seen = as_boxes([track.seen_box for track in evidence.tracks])
    heights, places = sides(last_seen)[:, 1:], centres(evidence.found.boxes)
    strides = np.minimum(*(np.linalg.norm(centres(boxes)[:, None] - places, axis=2) for boxes in (expected, last_seen)))
    strides /= heights * (REACH + WALKING_SPEED * unseen[:, None].clip(0, 2))
    growth = np.abs(np.log(sides(evidence.found.boxes)[:, 1] / heights))
    possible = (strides < 1) & (growth < np.log(GREATEST_GROWTH)) & (evidence.unlikeness < 1)
    return np.where(possible, evidence.unlikeness + strides, np.inf)
