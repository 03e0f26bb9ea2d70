"""Works out the index entries of an event's picture, or of a segment of video. It never uses the database."""

from collections.abc import Iterator, Sequence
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
from sitewatch.inference.verifier import shipped_verifier
from sitewatch.retrieval.ranking import packed
from sitewatch.retrieval.views import View, ViewChooser, crop_of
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
    return [_entry(image, taken, int(track_id), box) for track_id, *box in subjects]


def people_in_segment(
    segment: Segment, chooser: ViewChooser, masks: Sequence[Polygon]
) -> tuple[list[NewPerson], ViewChooser]:
    """The chooser comes back for the camera's next segment, so that someone who stays is not indexed again."""
    for entry in segment.entries(with_data=False):
        if isinstance(entry, PeopleAt):
            tracked = [row for row in entry.people if row[0]]
            boxes = _SCALE * as_boxes([row[1:] for row in tracked])
            chooser.add(entry.time, [int(row[0]) for row in tracked], boxes, (_SCALE, _SCALE))
    people = [
        _entry(image, datetime.fromtimestamp(view.time, UTC), view.track_id, [side / _SCALE for side in view.box])
        for view, image in _pictures_of(chooser.settle(), segment, masks)
    ]
    return people, chooser


def _pictures_of(views: list[View], segment: Segment, masks: Sequence[Polygon]) -> Iterator[tuple[View, np.ndarray]]:
    """Decodes from the keyframe before the first view, and no further than the last."""
    if not views:
        return
    packets = [entry for entry in segment.entries() if isinstance(entry, Packet)]
    keyframes = (row for row, each in enumerate(packets) if each.keyframe and each.time + each.lead <= views[0].time)
    frames = frames_of(packets[max(keyframes, default=0) :], masks)
    frame = next(frames, None)
    for view in views:
        while frame and frame.time < view.time - SAME_FRAME and (later := next(frames, None)):
            frame = later
        if frame:
            yield view, frame.image


def _entry(image: np.ndarray, time: datetime, track_id: int, box: Sequence[float]) -> NewPerson:
    crop = crop_of(image, np.multiply(box, size_of(image) * 2).tolist())
    small = resize(crop, scaled(size_of(crop), min(1, PICTURE_SIDE / max(size_of(crop)))))
    vector = packed(shipped_verifier().embed(crop)).tobytes()
    return NewPerson(time, track_id, [round(side, 4) for side in box], vector, jpeg(small))
