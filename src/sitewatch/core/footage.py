"""What is kept beside an event's picture and clip, so that people can be marked or blurred in them later."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from sitewatch.core.boxes import Size, as_boxes
from sitewatch.core.letterbox import Letterbox

LONGEST_CLIP_SECONDS = 600.0
People = list[list[float]]
"""A row for each person: the track's id, or 0 for an untracked box, then the box in fractions of the picture."""


def people_in(ids: Sequence[int], boxes: object, source: Size, shown: Size | None = None) -> People:
    """Converts boxes in a picture of size `source`, which may be shown letterboxed on another size."""
    letterbox = Letterbox.onto(source, shown or source)
    fractions = letterbox.to_canvas(as_boxes(boxes)) / np.array(letterbox.canvas * 2, float)
    return [[track_id, *box] for track_id, box in zip(ids, fractions.round(4).tolist(), strict=True)]


@dataclass(frozen=True)
class PeopleAt:
    """Everyone on one analysed frame."""

    time: float
    people: People


@dataclass(frozen=True)
class ClipIndex:
    start: datetime
    times: list[float]
    """Of each frame, in seconds from `start`."""
    people: list[People]


@dataclass(frozen=True)
class Snapshot:
    """An event's best moment."""

    taken: datetime
    marked: bytes
    plain: bytes
    """JPEG files: with boxes, zones and motion heat, and as the camera gave it."""
    size: Size
    box: Sequence[float] | None
    people: People
