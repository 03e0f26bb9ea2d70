"""The index of the people in events and recordings. An entry never outlives the picture or video that it came from."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from sitewatch.store.database import Store
from sitewatch.store.schema import IndexedPerson, PersonPicture, StoredCamera, StoredEvent, milliseconds, now
from sitewatch.store.segments import Segment

_UNINDEXED = StoredEvent.shot > StoredEvent.indexed_shot
_BATCH = 200


@dataclass(frozen=True)
class NewPerson:
    time: datetime
    track_id: int
    box: Sequence[float]
    vector: bytes
    jpeg: bytes
    """These are as in the tables."""


def next_unindexed_event(store: Store) -> StoredEvent | None:
    """Gives the newest. An open one may get many better pictures, so after its first it waits until it ends."""
    query = select(StoredEvent).where(_UNINDEXED, ~StoredEvent.open | (StoredEvent.indexed_shot == 0))
    query = query.order_by(StoredEvent.id.desc()).limit(1)
    with store.session() as session:
        return session.scalar(query)


def unindexed_events(store: Store, among: Collection[str] | None) -> int:
    query = select(func.count()).select_from(StoredEvent).where(_UNINDEXED, StoredEvent.indexed_shot == 0)
    with store.session() as session:
        return session.scalar(query if among is None else query.where(StoredEvent.camera.in_(among))) or 0


def add_of_event(store: Store, event: StoredEvent, people: Sequence[NewPerson]) -> None:
    """Does nothing if the event's picture has been replaced or removed meanwhile."""
    marking = update(StoredEvent).filter_by(id=event.id, shot=event.shot).values(indexed_shot=event.shot)
    with store.session() as session:
        if session.connection().execute(marking).rowcount:
            session.execute(delete(IndexedPerson).filter_by(event_id=event.id))
            _add(session, people, camera=event.camera, event_id=event.id)


def add_of_segment(store: Store, camera: str, segment: Segment, people: Sequence[NewPerson]) -> None:
    with store.session() as session:
        session.execute(update(StoredCamera).filter_by(name=camera).values(indexed_segment=segment.start))
        if segment.index.exists():
            _add(session, people, camera=camera, segment=segment.start)


def forget_unrecorded(store: Store, remaining: Mapping[str, Collection[int]], rolling: Mapping[str, timedelta]) -> None:
    """Deletes the people of whatever has left a `rolling` recording, even if an event keeps its video.

    `remaining` has the starts of the segments that each camera had a moment ago. Other cameras are left alone.
    """
    for camera, starts in remaining.items():
        query = select(IndexedPerson.segment).filter_by(camera=camera).where(IndexedPerson.segment.is_not(None))
        with store.session() as session:
            indexed = set(filter(None, session.scalars(query.distinct())))
        kept_from = milliseconds(now() - rolling[camera]) if camera in rolling else math.inf
        missing = {
            each for each in indexed.difference(starts) if not Segment.at(store, camera, each / 1000).index.exists()
        }
        gone = [start for start in indexed if start < kept_from or start in missing]
        for first in range(0, len(gone), _BATCH):  # In short transactions, so that no event waits to be stored.
            with store.session() as session:
                batch = IndexedPerson.segment.in_(gone[first : first + _BATCH])
                session.execute(delete(IndexedPerson).filter_by(camera=camera).where(batch))


def by_id(store: Store, person_id: int) -> IndexedPerson | None:
    with store.session() as session:
        return session.get(IndexedPerson, person_id)


def of_event(store: Store, event_id: int) -> list[IndexedPerson]:
    with store.session() as session:
        return list(session.scalars(select(IndexedPerson).filter_by(event_id=event_id).order_by(IndexedPerson.id)))


def picture_of(store: Store, person_id: int) -> bytes | None:
    with store.session() as session:
        return session.scalar(select(PersonPicture.jpeg).filter_by(person_id=person_id))


def _add(session: Session, people: Sequence[NewPerson], **origin: object) -> None:
    for each in people:
        row = IndexedPerson(time=each.time, track_id=each.track_id, box=list(each.box), vector=each.vector, **origin)
        session.add(row)
        session.flush()
        session.add(PersonPicture(person_id=row.id, jpeg=each.jpeg))
