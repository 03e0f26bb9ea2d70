"""Works out the index entries of an event's picture, or of a segment of video. It never uses the database."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import area, as_boxes, size_of
from sitewatch.core.errors import InputError
from sitewatch.core.footage import People, PeopleAt, people_in
from sitewatch.core.letterbox import resize, scaled
from sitewatch.core.packets import Packet
from sitewatch.core.shapes import Polygon
from sitewatch.evidence.clips import frames_of
from sitewatch.files.images import jpeg, read_image
from sitewatch.retrieval.ranking import packed, person_vector
from sitewatch.retrieval.views import Moment, View, ViewChooser, crop_of, crops_of_views
from sitewatch.store.people import NewPerson
from sitewatch.store.schema import StoredEvent
from sitewatch.store.segments import Segment

MOST_OF_AN_EVENT = 12
PICTURE_SIDE = 176
SAME_FRAME = 0.02
_SCALE = 1000
"""Stored boxes are fractions of the picture, and views are chosen on a picture of this side."""


def subjects_of(event: StoredEvent) -> People:
    """Gives those whom an event is about, the largest first. If it names nobody, that is everyone who was tracked."""
    tracked = [row for row in event.people if row[0]]
    subjects = [row for row in tracked if row[0] in event.track_ids]
    if not subjects and event.track_ids and event.box and event.size:  # The detector had lost them, as in a fall.
        subjects = people_in(event.track_ids[:1], event.box, (event.size[0], event.size[1]))
    return sorted(subjects or tracked, key=lambda row: -area(as_boxes(row[1:]))[0])[:MOST_OF_AN_EVENT]


def people_in_picture(path: Path, taken: datetime, subjects: People) -> list[NewPerson]:
    """A picture that is damaged or gone shows nobody."""
    try:
        image = read_image(path)
    except InputError:
        return []
    return [_entry([_crop(image, box)], taken, int(track_id), box) for track_id, *box in subjects]


def people_in_segment(
    segment: Segment, chooser: ViewChooser, masks: Sequence[Polygon]
) -> tuple[list[NewPerson], ViewChooser]:
    """The chooser comes back for the camera's next segment, so that someone who stays is not indexed again."""
    for entry in segment.entries(with_data=False):
        if isinstance(entry, PeopleAt):
            tracked = [row for row in entry.people if row[0]]
            boxes = _SCALE * as_boxes([row[1:] for row in tracked])
            chooser.add(entry.time, [int(row[0]) for row in tracked], boxes, (_SCALE, _SCALE))
    views = chooser.settle()
    people = []
    with suppress(InputError):  # Retention has just removed it, or it cannot be decoded.
        for view, crops in zip(views, crops_of_views(views, _cropper(segment, views, masks)), strict=True):
            people.append(_entry(crops, datetime.fromtimestamp(view.time, UTC), view.track_id, _fractions(view)))
    return people, chooser


def _cropper(segment: Segment, views: Sequence[View], masks: Sequence[Polygon]) -> Callable[[Moment], np.ndarray]:
    """Decodes from the keyframe before the first moment, and no further than it is asked to."""
    first = min((moment.time for view in views for moment in view.moments), default=0.0)
    packets = [entry for entry in segment.entries() if isinstance(entry, Packet)] if views else []
    keyframes = (row for row, each in enumerate(packets) if each.keyframe and each.time + each.lead <= first)
    frames = frames_of(packets[max(keyframes, default=0) :], masks)
    frame = next(frames, None)

    def crop_at(moment: Moment) -> np.ndarray:
        nonlocal frame
        while frame and frame.time < moment.time - SAME_FRAME and (later := next(frames, None)):
            frame = later
        if not frame:
            raise InputError("the segment has no picture")
        return _crop(frame.image, _fractions(moment))

    return crop_at


def _fractions(moment: Moment) -> list[float]:
    return [round(side / _SCALE, 4) for side in moment.box]


def _crop(image: np.ndarray, fractions: Sequence[float]) -> np.ndarray:
    return crop_of(image, np.multiply(fractions, size_of(image) * 2).tolist())


def _entry(crops: Sequence[np.ndarray], time: datetime, track_id: int, box: Sequence[float]) -> NewPerson:
    size = size_of(crops[0])
    small = resize(crops[0], scaled(size, min(1, PICTURE_SIDE / max(size))))
    return NewPerson(time, track_id, box, packed(person_vector(crops)).tobytes(), jpeg(small))
