"""The two ways of deciding which detection continues which track."""

from collections.abc import Sequence

import numpy as np

from sitewatch.core.boxes import as_boxes, centres, iou, sides
from sitewatch.core.detections import Detections
from sitewatch.tracking.kalman import GATE
from sitewatch.tracking.matching import Pairing
from sitewatch.tracking.settings import TrackerSettings
from sitewatch.tracking.tracklet import Tracklet

CASCADE_MIN_IOU = 0.3
"""Deep SORT's published limit for its last round."""


class Association:
    """One moment's matching problem. In every matrix, tracks are rows and detections are columns."""

    def __init__(
        self,
        tracks: Sequence[Tracklet],
        found: Detections,
        confident: np.ndarray,
        appearance_cost: np.ndarray,
        time: float,
    ) -> None:
        """`appearance_cost` is the cosine distance, scaled so that 1 is the most that one person differs by."""
        self._tracks = tracks
        self._boxes = found.boxes
        self._confident = confident
        self._appearance_cost = appearance_cost
        self._confirmed = np.array([track.id is not None for track in tracks])
        self._unseen_seconds = np.array([time - track.last_seen for track in tracks])
        self._predicted = as_boxes([track.filter.box() for track in tracks])
        self._iou_cost = 1 - iou(self._predicted, found.boxes)
        self._pairing = Pairing(np.array([track.class_index for track in tracks])[:, None] == found.classes)

    def cascade(self) -> dict[int, int]:
        """Deep SORT as published: by appearance, the most recently seen first, with motion as a veto; then by IoU."""
        misses = np.array([track.misses for track in self._tracks])
        distances = np.array([track.filter.distances(self._boxes) for track in self._tracks])
        costs = np.where(distances <= GATE, self._appearance_cost, np.inf)
        for age in np.unique(misses):
            self._pairing.match(costs, 1.0, self._confirmed & (misses == age), self._confident)
        self._pairing.match(self._iou_cost, 1 - CASCADE_MIN_IOU, misses == 0, self._confident)
        return self._pairing.pairs

    def overlap_first(self, settings: TrackerSettings) -> dict[int, int]:
        """Matches by IoU and appearance together, then low-confidence boxes by IoU, and then seeks the lost tracks."""
        match = self._pairing.match
        confirmed = self._confirmed
        confident = self._confident
        recent = confirmed & (self._unseen_seconds < 1)
        combined = self._iou_cost + self._appearance_cost.clip(0)
        recovery = self._recovery_costs(settings)

        match(np.where(self._iou_cost <= 1 - settings.min_iou, combined, np.inf), 2, confirmed, confident)
        match(self._iou_cost, 1 - settings.low_confidence_iou, recent, ~confident)
        match(recovery, 2, confirmed, confident)
        match(self._iou_cost, 1 - settings.same_box_iou, recent, confident)
        match(self._iou_cost, 1 - settings.tentative_iou, ~confirmed, np.ones_like(confident))
        match(recovery, 2, ~confirmed, confident)
        return self._pairing.pairs

    def _recovery_costs(self, settings: TrackerSettings) -> np.ndarray:
        """The cost is under 2 for someone who looks alike, is as tall, and is near the last or the predicted box."""
        last_seen = as_boxes([track.last_box for track in self._tracks])
        heights = sides(last_seen)[:, 1:]
        from_predicted, from_last = (
            np.linalg.norm(centres(boxes)[:, None] - centres(self._boxes), axis=2)
            for boxes in (self._predicted, last_seen)
        )
        reach = heights * (settings.recovery_reach + settings.recovery_speed * self._unseen_seconds[:, None].clip(0, 2))
        distance = np.minimum(from_predicted, from_last) / reach
        growth = np.abs(np.log(sides(self._boxes)[:, 1] / heights))
        possible = (distance < 1) & (growth < np.log(settings.max_growth)) & (self._appearance_cost < 1)
        return np.where(possible, self._appearance_cost + distance, np.inf)
