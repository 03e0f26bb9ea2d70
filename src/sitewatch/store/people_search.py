"""Searches the index of people, from a copy of its vectors in memory."""

import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np
from sqlalchemy import BigInteger, func, select, type_coerce
from sqlalchemy.orm import Session

from sitewatch.retrieval.ranking import PACKED, ranked, scores_of
from sitewatch.store.database import Store
from sitewatch.store.schema import IndexedPerson, StoredEvent, milliseconds

SAME_VISIT = timedelta(minutes=10)
"""Views of one track that lie this close together are one hit."""
_FACTS = np.dtype([("id", "<i8"), ("camera", "<i4"), ("time", "<i8"), ("of_event", "?")])
_BATCH = 200


@dataclass(frozen=True)
class Scope:
    camera: str | None = None
    among: Collection[str] | None = None
    """The only cameras whose people may be given."""
    since: datetime | None = None
    until: datetime | None = None
    within: Literal["events", "recordings"] | None = None


@dataclass(frozen=True)
class Hit:
    person: IndexedPerson
    event: StoredEvent | None
    """None for someone in a recording."""
    score: float


def vector_of(person: IndexedPerson) -> np.ndarray:
    """Gives it as it is stored, `PACKED`."""
    return np.frombuffer(person.vector, PACKED)[0]


class PeopleSearch:
    """Threads may share it. Each hit is read afresh from the database, so nothing that was deleted is ever given."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._cameras: dict[str, int] = {}
        self._facts = np.zeros(0, _FACTS)
        self._vectors = np.zeros(0, PACKED)

    def refresh(self) -> None:
        """Takes in who was added and deleted. People are added by one thread, so their ids only grow."""
        with self._lock, self._store.session() as session:
            last_id = int(self._facts["id"][-1]) if len(self._facts) else 0
            known = IndexedPerson.id <= last_id
            if session.scalar(select(func.count(IndexedPerson.id)).where(known)) != len(self._facts):
                ids = session.connection().scalars(select(IndexedPerson.id).where(known)).all()
                kept = np.isin(self._facts["id"], ids)
                self._facts = self._facts[kept]
                self._vectors = _joined(_as_bytes(self._vectors)[kept])
            if added := list(self._read_after(session, last_id)):
                self._facts = np.concatenate([self._facts, *(facts for facts, _ in added)])
                self._vectors = _joined(_as_bytes(self._vectors), *(vectors for _, vectors in added))

    def best(self, direction: np.ndarray, scope: Scope, limit: int) -> tuple[list[Hit], int]:
        """Gives the hits, the best first, and the number of views that were searched."""
        self.refresh()
        with self._lock:
            facts = self._facts
            vectors = self._vectors
            rows = np.flatnonzero(self._within(scope))
        order, scores = ranked(scores_of(vectors, direction)[rows], lambda places: vectors[rows[places]])
        hits: list[Hit] = []
        visits: dict[object, list[datetime]] = {}
        for hit in self._hits(facts["id"][rows][order], scores):
            person = hit.person
            times = visits.setdefault((person.camera, person.track_id, person.event_id), [])
            if all(abs(person.time - time) > SAME_VISIT for time in times):
                times.append(person.time)
                hits.append(hit)
            if len(hits) == limit:
                break
        return hits, len(rows)

    def _read_after(self, session: Session, last_id: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        person = IndexedPerson
        columns = person.id, person.camera, type_coerce(person.time, BigInteger), person.event_id, person.vector
        query = select(*columns).where(person.id > last_id).order_by(person.id).execution_options(yield_per=5000)
        rows: Any
        for rows in session.connection().execute(query).partitions():
            facts = [
                (person_id, self._cameras.setdefault(camera, len(self._cameras)), time, event_id is not None)
                for person_id, camera, time, event_id, _ in rows
            ]
            yield np.array(facts, _FACTS), _as_bytes(np.frombuffer(b"".join(row[-1] for row in rows), PACKED))

    def _within(self, scope: Scope) -> np.ndarray:
        facts = self._facts
        cameras = [
            number
            for name, number in self._cameras.items()
            if scope.camera in (None, name) and (scope.among is None or name in scope.among)
        ]
        wanted = np.isin(facts["camera"], cameras)
        if scope.since:
            wanted &= facts["time"] >= milliseconds(scope.since)
        if scope.until:
            wanted &= facts["time"] < milliseconds(scope.until)
        if scope.within:
            wanted &= facts["of_event"] == (scope.within == "events")
        return wanted

    def _hits(self, ids: np.ndarray, scores: np.ndarray) -> Iterator[Hit]:
        for first in range(0, len(ids), _BATCH):
            batch = dict(zip(ids[first:][:_BATCH].tolist(), scores[first:][:_BATCH].tolist(), strict=True))
            query = select(IndexedPerson, StoredEvent).outerjoin(StoredEvent).where(IndexedPerson.id.in_(batch))
            with self._store.session() as session:
                found = [Hit(person, event, batch[person.id]) for person, event in session.execute(query)]
            yield from sorted(found, key=lambda hit: (-hit.score, hit.person.id))


def _as_bytes(vectors: np.ndarray) -> np.ndarray:
    """numpy copies rows of plain bytes several times faster than records."""
    return vectors.view(np.uint8).reshape(len(vectors), PACKED.itemsize)


def _joined(*rows: np.ndarray) -> np.ndarray:
    return np.concatenate(rows).reshape(-1).view(PACKED)
