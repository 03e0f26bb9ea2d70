"""Picks the few moments that show each tracked person best, since the verifier is too slow for every frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sitewatch.core.boxes import Box, Size, area, as_box, as_boxes, clip, inside, size_of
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
SAMPLE_SECONDS = 1.0
OTHERS_AT = (0.25, 0.75)
"""A view's other moments lie this far through the person's time in the stretch."""
LEAST_SHARE = 0.5
"""They must be at least this good, against the best."""
LONGEST_SIDE = 320


@dataclass(frozen=True)
class Moment:
    track_id: int
    time: float
    box: Box


@dataclass(frozen=True)
class View(Moment):
    """Someone's best moment in a stretch, and a few others from that stretch, which show other sides of them."""

    others: tuple[Moment, ...] = ()

    @property
    def moments(self) -> list[Moment]:
        return [Moment(self.track_id, self.time, self.box), *self.others]


@dataclass
class _Person:
    seen_at: float
    best: Moment | None = None
    best_quality: float = 0.0
    samples: list[tuple[Moment, float]] = field(default_factory=list)
    """Moments at even steps, each with its quality."""
    kept_at: float = 0.0
    kept_quality: float = 0.0


class ViewChooser:
    """It works from boxes alone, so that a caller decodes or copies only the pictures that may be chosen."""

    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}
        self._window_start: float | None = None

    def add(self, time: float, track_ids: Sequence[int], boxes: object, size: Size) -> list[Moment]:
        """Takes in one frame's people, and returns those of its moments that the next `settle` may give."""
        self._window_start = time if self._window_start is None else self._window_start
        boxes = clip(as_boxes(boxes), size)
        candidates = []
        for track_id, box, quality in zip(track_ids, boxes, _qualities(boxes, size).tolist(), strict=True):
            person = self._people.setdefault(track_id, _Person(time))
            if abs(time - person.seen_at) > FORGET_SECONDS or time - person.kept_at > REPEAT_SECONDS:
                person.kept_quality = 0.0
            person.seen_at = time
            is_best = quality > max(SLIGHTLY_BETTER * person.best_quality, MUCH_BETTER * person.kept_quality)
            is_sample = person.best and (not person.samples or time - person.samples[-1][0].time >= SAMPLE_SECONDS)
            if is_best or is_sample:
                candidates.append(moment := Moment(track_id, time, as_box(box)))
            if is_best:
                person.best = moment
                person.best_quality = quality
            if is_sample:
                person.samples.append((moment, quality))
        return candidates

    def is_due(self, time: float) -> bool:
        """Says whether it is time to `settle`."""
        return self._window_start is not None and time - self._window_start >= WINDOW_SECONDS

    def settle(self) -> list[View]:
        """Gives the views to keep of the frames since it was last called, in the order of their times."""
        views = []
        latest = max((person.seen_at for person in self._people.values()), default=0.0)
        for track_id, person in list(self._people.items()):
            if best := person.best:
                views.append(view := View(track_id, best.time, best.box, _other_moments(best, person)))
                is_whole = len(view.others) == len(OTHERS_AT)  # If not, they get another view in the next stretch.
                self._people[track_id] = _Person(
                    person.seen_at, kept_at=best.time, kept_quality=person.best_quality if is_whole else 0.0
                )
            if latest - person.seen_at > FORGET_SECONDS:
                del self._people[track_id]
        self._window_start = None
        return sorted(views, key=lambda view: (view.time, view.track_id))


def crop_of(image: np.ndarray, box: Sequence[float]) -> np.ndarray:
    """Gives a small copy of a person. It has no margin, since the colours of the background would count as theirs."""
    crop = cut(image, np.round(box))
    return resize(crop, scaled(size_of(crop), min(1, LONGEST_SIDE / max(size_of(crop))))).copy()


def crops_of_views(views: Sequence[View], crop_at: Callable[[Moment], np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Gives each view's crops. They are asked for in the order of their times, so a video is read only once."""
    coming = iter(sorted((moment for view in views for moment in view.moments), key=lambda moment: moment.time))
    crops: dict[Moment, np.ndarray] = {}
    for view in views:
        while not crops.keys() >= set(view.moments):
            moment = next(coming)
            crops[moment] = crop_at(moment)
        yield [crops.pop(moment) for moment in view.moments]


def _other_moments(best: Moment, person: _Person) -> tuple[Moment, ...]:
    usable = [
        moment
        for moment, quality in person.samples
        if quality >= LEAST_SHARE * person.best_quality and abs(moment.time - best.time) >= SAMPLE_SECONDS / 2
    ]
    return tuple(dict.fromkeys(usable[int(place * len(usable))] for place in OTHERS_AT)) if usable else ()


def _qualities(boxes: np.ndarray, size: Size) -> np.ndarray:
    """A good view is large, and neither cut off by the picture's side or top nor covered by someone else."""
    width, height = size
    cut_off = (boxes[:, 0] < EDGE * width) | (boxes[:, 2] > (1 - EDGE) * width) | (boxes[:, 1] < EDGE * height)
    covered = (inside(boxes, boxes) * ~np.eye(len(boxes), dtype=bool)).max(axis=1, initial=0)
    return np.sqrt(area(boxes)) * np.where(cut_off, CUT_OFF_WORTH, 1) * (1 - covered / 2)
