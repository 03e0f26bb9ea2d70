"""Picks the few moments that show each tracked person best, since the verifier is too slow for every frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import Box, Size, area, as_box, as_boxes, clip, inside, sides, size_of
from sitewatch.core.crops import cut
from sitewatch.core.letterbox import resize, scaled

WINDOW_SECONDS = 10.0
"""A person has at most one view in a stretch of this length."""
REPEAT_SECONDS = 300.0
"""Someone who stays gets another view after this long, even if it is no better."""
MUCH_BETTER = 1.3
SLIGHTLY_BETTER = 1.08
FORGET_SECONDS = 5.0
"""An id that has been away for this long counts as a new person, as it is after a camera's restart."""
EDGE = 0.01
CUT_OFF_WORTH = 0.6
MARGIN = 0.08
LONGEST_SIDE = 320


@dataclass(frozen=True)
class View:
    track_id: int
    time: float
    box: Box


@dataclass
class _Person:
    seen_at: float
    candidate: View | None = None
    candidate_quality: float = 0.0
    kept_at: float = 0.0
    kept_quality: float = 0.0


class ViewChooser:
    """It works from boxes alone, so that a caller decodes or copies only the pictures that are chosen."""

    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}
        self._window_start: float | None = None

    def add(self, time: float, track_ids: Sequence[int], boxes: object, size: Size) -> list[View]:
        """Takes in one frame's people, and returns those whom it shows best since the last `settle`."""
        self._window_start = time if self._window_start is None else self._window_start
        boxes = clip(as_boxes(boxes), size)
        better = []
        for track_id, box, quality in zip(track_ids, boxes, _qualities(boxes, size).tolist(), strict=True):
            person = self._people.setdefault(track_id, _Person(time))
            if abs(time - person.seen_at) > FORGET_SECONDS or time - person.kept_at > REPEAT_SECONDS:
                person.kept_quality = 0.0
            person.seen_at = time
            if quality > max(SLIGHTLY_BETTER * person.candidate_quality, MUCH_BETTER * person.kept_quality):
                person.candidate = View(track_id, time, as_box(box))
                person.candidate_quality = quality
                better.append(person.candidate)
        return better

    def is_due(self, time: float) -> bool:
        """Says whether it is time to `settle`."""
        return self._window_start is not None and time - self._window_start >= WINDOW_SECONDS

    def settle(self) -> list[View]:
        """Gives the views to keep of the frames since it was last called, in the order of their times."""
        chosen = []
        latest = max((person.seen_at for person in self._people.values()), default=0.0)
        for track_id, person in list(self._people.items()):
            if person.candidate:
                chosen.append(person.candidate)
                self._people[track_id] = _Person(
                    person.seen_at, kept_at=person.candidate.time, kept_quality=person.candidate_quality
                )
            if latest - person.seen_at > FORGET_SECONDS:
                del self._people[track_id]
        self._window_start = None
        return sorted(chosen, key=lambda view: (view.time, view.track_id))


def crop_of(image: np.ndarray, box: Sequence[float]) -> np.ndarray:
    """Gives a small copy of a whole person, with a margin for what they carry."""
    (corners,) = as_boxes(box)
    margin = MARGIN * sides(corners).max() * np.array([-1, -0.5, 1, 0.5])
    crop = cut(image, (corners + margin).round())
    return resize(crop, scaled(size_of(crop), min(1, LONGEST_SIDE / max(size_of(crop))))).copy()


def _qualities(boxes: np.ndarray, size: Size) -> np.ndarray:
    """A good view is large, and neither cut off by the picture's side or top nor covered by someone else."""
    width, height = size
    cut_off = (boxes[:, 0] < EDGE * width) | (boxes[:, 2] > (1 - EDGE) * width) | (boxes[:, 1] < EDGE * height)
    covered = (inside(boxes, boxes) * ~np.eye(len(boxes), dtype=bool)).max(axis=1, initial=0)
    return np.sqrt(area(boxes)) * np.where(cut_off, CUT_OFF_WORTH, 1) * (1 - covered / 2)
