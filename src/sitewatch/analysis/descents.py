"""Proposes falls: the tracks' shapes and the optical flow show who has gone down, and where they are now."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import cv2
import numpy as np

from sitewatch.analysis.settings import FallSettings
from sitewatch.core.boxes import Size, as_boxes, centres, clip, holding, iou, sides, size_of
from sitewatch.core.crops import cut
from sitewatch.core.scene import Track
from sitewatch.motion.flow import Flow

SHRANK = "went down"
VANISHED = "went down and out of the detector's sight"
FOUND_LOW = "came into view low down"
CHANGED = 14
"""Grey levels. A pixel that differs by more from before the descent shows something else."""


@dataclass(eq=False)
class Descent:
    """Someone who was upright, and is now low or lost."""

    track_ids: list[int]
    """The first is the track that went down, and the others have since been found at its place."""
    how: str
    since: float
    upright: np.ndarray
    """Their box before it."""
    before: Flow
    """The picture before it."""
    place: np.ndarray
    """Where they are now. Until that has been found, it is all that is within their reach."""
    found: bool = False
    tracked: bool = True
    """Whether `place` is a track's box."""


@dataclass
class _History:
    """One track's last few seconds."""

    boxes: deque[tuple[float, np.ndarray]] = field(default_factory=deque)
    sinking: deque[tuple[float, float]] = field(default_factory=deque)
    """For each frame, how far the flow in its box went downwards, in pixels."""
    seen_at: float = 0.0

    @property
    def tallest(self) -> np.ndarray:
        return max((box for _, box in self.boxes), key=lambda box: box[3] - box[1])

    @property
    def sunk(self) -> float:
        """The pixels by which they have lately sunk from their highest, by the more of their box and the flow."""
        by_flow = accumulate((pixels for _, pixels in reversed(self.sinking)), initial=0.0)
        tops = [float(box[1]) for time, box in self.boxes if time >= min(self.sinking[0][0], self.seen_at)]
        return max(*by_flow, tops[-1] - min(tops))


class DescentFinder:
    def __init__(self, settings: FallSettings) -> None:
        self._settings = settings
        self._histories: dict[int, _History] = {}
        self._pictures: deque[Flow] = deque()
        self._size: Size | None = None
        self._time = 0.0
        self.descents: list[Descent] = []

    def update(self, flow: Flow, size: Size, detected: Sequence[Track] | None, bodies: np.ndarray) -> None:
        """`detected` are the tracks that the detector saw on this frame, and `bodies` its boxes at any confidence."""
        if size != self._size:
            for earlier in (self._histories, self._pictures, self.descents):
                earlier.clear()
            self._size = size
        self._remember(flow, size, detected or ())
        if detected is None:
            return
        self.descents = [each for each in self.descents if self._follow(each, flow, size, detected, bodies)]
        known = {track_id for each in self.descents for track_id in each.track_ids}
        present = {track.id: track for track in detected}
        for track_id, history in list(self._histories.items()):
            if track_id not in known and (how := self._how_down(history, present.get(track_id), flow.time)):
                upright = history.tallest
                descent = Descent([track_id], how, flow.time, upright, self._pictures[0], _reach_of(upright))
                if self._follow(descent, flow, size, detected, bodies):
                    self.descents.append(descent)
                    known.update(descent.track_ids)
                if how == VANISHED:
                    del self._histories[track_id]

    def drop(self, descent: Descent) -> None:
        """Is for one that has turned out to be no fall. They must go down afresh to be proposed again."""
        self.descents.remove(descent)
        for track_id in descent.track_ids:
            self._histories.pop(track_id, None)

    def _remember(self, flow: Flow, size: Size, detected: Sequence[Track]) -> None:
        time = flow.time
        step = time - self._time
        self._time = time
        oldest = time - self._settings.seconds
        if not self._pictures or time - self._pictures[-1].time >= 1:
            self._pictures.append(Flow(time, flow.grey, flow.thumbnail))
        while len(self._pictures) > 1 and self._pictures[0].time < oldest:
            self._pictures.popleft()

        for track in detected:
            history = self._histories.setdefault(track.id, _History())
            history.boxes.append((time, as_boxes(track.box)[0]))
            history.seen_at = time
            while history.boxes[0][0] < oldest:
                history.boxes.popleft()
        self._histories = {key: each for key, each in self._histories.items() if each.seen_at >= oldest}
        for history in self._histories.values():
            history.sinking.append((time, step * _downward_speed(flow, history.boxes[-1][1], size)))
            while history.sinking[0][0] < history.seen_at - self._settings.sinking_seconds:
                history.sinking.popleft()

    def _how_down(self, history: _History, track: Track | None, time: float) -> str | None:
        settings = self._settings
        upright = history.tallest
        if track is None:
            sunk = history.sunk / sides(upright)[1]
            lost = time - history.seen_at >= settings.lost_seconds
            return VANISHED if lost and sunk >= settings.min_sinking else None
        box = history.boxes[-1][1]
        if self._is_low(box[None], upright)[0]:
            return SHRANK
        width, height = sides(box)
        return FOUND_LOW if len(history.boxes) == 2 and width > settings.lying_ratio * height else None

    def _is_low(self, boxes: np.ndarray, upright: np.ndarray) -> np.ndarray:
        """Someone who walks towards the camera sinks but grows, and someone who walks away shrinks but rises."""
        height = sides(upright)[1]
        sank = boxes[:, 1] - upright[1] >= self._settings.min_drop * height
        return sank & (sides(boxes)[:, 1] <= (1 - self._settings.min_drop) * height)

    def _follow(self, descent: Descent, flow: Flow, size: Size, detected: Sequence[Track], bodies: np.ndarray) -> bool:
        """Finds where they are now. Returns whether they may still be down."""
        boxes = as_boxes([track.box for track in detected])
        if descent.how == FOUND_LOW:
            low = sides(boxes)[:, 0] > sides(boxes)[:, 1]
        else:
            low = self._is_low(boxes, descent.upright)
        own = np.array([track.id in descent.track_ids for track in detected], bool)
        if (own & ~low).any():
            return False
        if not own.any():
            own = low & holding(descent.place[None], centres(boxes))[:, 0] & self._are_new(boxes, descent, flow, size)
        descent.tracked = bool(own.any())
        if descent.tracked:
            row = int(own.argmax())
            descent.place = boxes[row]
            descent.track_ids += {detected[row].id}.difference(descent.track_ids)
            descent.found = True
        elif flow.time - descent.since < self._settings.settling_seconds:
            place = self._untracked_place(descent, flow, size, bodies, boxes[~low])
            if place is not None:
                descent.place = place
                descent.found = True
        return descent.found

    def _untracked_place(
        self, descent: Descent, flow: Flow, size: Size, bodies: np.ndarray, others: np.ndarray
    ) -> np.ndarray | None:
        """Gives the box of the largest thing that is new on the floor within reach, unless it is someone else."""
        scale = np.divide(size_of(flow.grey) * 2, size * 2)
        new = np.zeros(flow.grey.shape, np.uint8)
        reach = _reach_of(descent.upright) * scale
        cut(new, reach)[:] = cut(_changes(descent.before, flow), reach)
        for box in others * scale:
            cut(new, box)[:] = 0
        stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(new, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))[2]
        if len(stats) < 2:
            return None
        largest = stats[1 + stats[1:, cv2.CC_STAT_AREA].argmax()]
        if largest[cv2.CC_STAT_AREA] < self._settings.min_area * (sides(descent.upright * scale)[1]) ** 2:
            return None
        corner = largest[:2]
        window = np.concatenate([corner, corner + largest[2:4]])
        if not _has_arrived(*(cut(each, window) for each in (new, descent.before.grey, flow.grey))):
            return None
        blob = clip(as_boxes(window) / scale, size)
        overlaps = iou(blob, bodies)[0] * self._is_low(bodies, descent.upright)
        return bodies[overlaps.argmax()] if overlaps.max(initial=0) >= self._settings.same_place_iou else blob[0]

    def _are_new(self, boxes: np.ndarray, descent: Descent, flow: Flow, size: Size) -> np.ndarray:
        """Says which boxes hold something that was not there before, unlike someone who sat there all along."""
        changes = _changes(descent.before, flow)
        scale = np.divide(size_of(changes) * 2, size * 2)
        return np.array([cut(changes, box).mean() >= self._settings.min_changed for box in boxes * scale], bool)


def _reach_of(upright: np.ndarray) -> np.ndarray:
    """Gives the part of the picture in which someone who stood in this box could come to lie."""
    x1, y1, x2, y2 = upright
    height = y2 - y1
    return np.array([x1 - 0.8 * height, y1 + 0.5 * height, x2 + 0.8 * height, y2 + 0.6 * height])


def _downward_speed(flow: Flow, box: np.ndarray, size: Size) -> float:
    """Gives that of what moves in and beside a box, in pixels a second. Someone who topples leaves their last box."""
    if flow.velocity is None:
        return 0.0
    scale = np.divide(size_of(flow.grey) * 2, size * 2)
    downwards = cut(flow.velocity, (box + sides(box)[1] * np.array([-0.4, 0, 0.4, 0.2])) * scale)[::2, ::2, 1]
    return float(downwards.sum() / max(np.count_nonzero(downwards), downwards.size / 10) / scale[1])


def _has_arrived(changed: np.ndarray, before: np.ndarray, now: np.ndarray) -> bool:
    """A thing that has come has an edge along the outline of the change. The place where one has left has none."""
    square = np.ones((3, 3), np.uint8)
    outline = cv2.morphologyEx(changed, cv2.MORPH_GRADIENT, square, borderValue=0) > 0
    earlier, later = (cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square) for each in (before, now))
    return bool(later[outline].sum() > earlier[outline].sum())


def _changes(before: Flow, now: Flow) -> np.ndarray:
    """Marks what differs, apart from the exposure of the whole picture."""
    gain = float(np.median((now.thumbnail + 1.0) / (before.thumbnail + 1.0)))
    difference = cv2.absdiff(cv2.convertScaleAbs(before.grey, alpha=gain), now.grey)
    return (cv2.blur(difference, (3, 3)) > CHANGED).view(np.uint8)
