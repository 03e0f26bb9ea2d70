"""Tells people from pictures of people. A track counts once it has shown that it can move, and from then on."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import LifeSettings
from sitewatch.core.boxes import as_boxes, centres, iou, size_of
from sitewatch.core.crops import cut
from sitewatch.core.scene import LIFE, Reading, Signal
from sitewatch.motion.flow import Flow, relit

FORGET_SECONDS = 10.0
SAME_PLACE_IOU = 0.5


@dataclass
class _Record:
    first_box: np.ndarray
    box: np.ndarray
    seen_at: float
    alive: bool


@dataclass(frozen=True)
class _Picture:
    flow: Flow
    boxes: dict[int, np.ndarray]
    """By track id, in pixels of the flow's working size."""


class LifeAnalyzer(Analyzer):
    stage = "tracking"
    provides = frozenset({LIFE})

    def __init__(self, settings: LifeSettings) -> None:
        self._settings = settings
        self._records: dict[int, _Record] = {}
        self._pictures: deque[_Picture] = deque()

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        """Only the tracks that have shown no life have a reading."""
        flow = tracked.flow
        scale = np.divide(size_of(flow.grey) * 2, tracked.frame.size * 2)
        now = _Picture(flow, {track.id: np.array(track.box) * scale for track in tracked.tracks})
        earlier = self._remember(now)
        self._records = {key: each for key, each in self._records.items() if flow.time - each.seen_at < FORGET_SECONDS}
        for track_id, box in now.boxes.items():
            if track_id not in self._records:
                self._records[track_id] = _Record(box, box, flow.time, alive=self._continues_a_person(box, now))
            record = self._records[track_id]
            record.box = box
            record.seen_at = flow.time
            record.alive = record.alive or self._has_travelled(record) or self._has_changed(track_id, earlier, now)
        return {LIFE: Signal(tuple(Reading(0.0, key) for key in now.boxes if not self._records[key].alive))}

    def _remember(self, now: _Picture) -> _Picture:
        """Gives the picture to compare with: the oldest recent one since the camera last moved."""
        pictures = self._pictures
        if pictures and (any(now.flow.shift) or pictures[0].flow.grey.shape != now.flow.grey.shape):
            pictures.clear()
        pictures.append(_Picture(Flow(now.flow.time, now.flow.grey, now.flow.thumbnail), now.boxes))
        while len(pictures) > 2 and now.flow.time - pictures[0].flow.time > self._settings.seconds:
            pictures.popleft()
        return pictures[0]

    def _continues_a_person(self, box: np.ndarray, now: _Picture) -> bool:
        """Someone who keeps still may be lost, and found again under a new id."""
        lost = as_boxes([each.box for key, each in self._records.items() if each.alive and key not in now.boxes])
        return bool((iou(as_boxes(box), lost) > SAME_PLACE_IOU).any())

    def _has_travelled(self, record: _Record) -> bool:
        distance = np.hypot(*(centres(record.box) - centres(record.first_box)))
        return bool(distance > self._settings.min_travel * max(record.first_box[2:] - record.first_box[:2]))

    def _has_changed(self, track_id: int, earlier: _Picture, now: _Picture) -> bool:
        """Compares the pixels in its box, apart from changes of light and from anyone who passes in front."""
        box = now.boxes[track_id]
        own = np.zeros(now.flow.grey.shape, bool)
        cut(own, box)[:] = True
        for key, other in (*earlier.boxes.items(), *now.boxes.items()):
            if key != track_id:
                margin = self._settings.passer_margin * (other[2] - other[0])
                cut(own, other + margin * np.array([-1, -1, 1, 1]))[:] = False
        before = cut(relit(earlier.flow.grey, earlier.flow.thumbnail, now.flow.thumbnail), box)
        changed = _unlike(before, cut(now.flow.grey, box)) > self._settings.min_difference
        return bool(np.count_nonzero(changed & cut(own, box)) > self._settings.min_share * changed.size)


def _unlike(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Gives how far each pixel's local contrast has changed, as a share of the contrast of the whole box."""
    first, second = (_local_contrast(picture) for picture in (before, after))
    gain = (first * second).sum() / max((first * first).sum(), 1e-6)
    return np.abs(second - gain * first) / (second.std() + 2)


def _local_contrast(picture: np.ndarray) -> np.ndarray:
    values = picture.astype(np.float32)
    return cv2.GaussianBlur(values, (0, 0), 0.8) - cv2.GaussianBlur(values, (0, 0), 4)
