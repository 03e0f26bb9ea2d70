"""Finding people in events and recordings, by words or by an example."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from sitewatch.inference.text_encoder import MAX_CHARACTERS, check_sentence
from sitewatch.retrieval.ranking import direction_of, unpacked
from sitewatch.store import log, people
from sitewatch.store.people_search import Hit, Scope, vector_of
from sitewatch.store.schema import IndexedPerson
from sitewatch.web.context import Id, Reviewer, Text, Time, Visitor, stored_event
from sitewatch.web.selection import without_blanks

LEAD_IN = timedelta(seconds=2)
"""A recording opens this long before the view that was found."""
router = APIRouter(prefix="/api", tags=["Search"])


class Wanted(BaseModel):
    words: Text | None = Field(None, max_length=MAX_CHARACTERS, description="A description in English.")
    like: Id | None = Field(None, description="In place of words, the `id` of a hit.")
    like_event: Id | None = Field(None, description="In place of words, an event. Its largest person is the example.")
    camera: Text | None = None
    within: Literal["events", "recordings"] | None = None
    since: Time | None = Field(None, description="With no offset, in the site's time zone.")
    until: Time | None = None
    limit: int = Field(48, ge=1, le=500)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_any(cls, values: dict[str, Any]) -> dict[str, Any]:
        return without_blanks(values)

    @property
    def queries(self) -> int:
        return sum(each is not None for each in (self.words, self.like, self.like_event))


class _StrictlyWanted(Wanted):
    model_config = ConfigDict(extra="forbid")


class PublicHit(BaseModel):
    id: int = Field(description="That of this view, for `like` and for its picture.")
    score: float = Field(description="It orders the hits of one search, and is no probability.")
    camera: str
    time: datetime
    track_id: int
    box: list[float] = Field(description="x1, y1, x2, y2 in fractions of the picture.")
    event_id: int | None = Field(description="Null for someone in a recording.")
    kind: str | None = Field(description="That of the event.")
    page: str | None = Field(description="The path of the page that shows the event, or plays the recording there.")

    @classmethod
    def of(cls, hit: Hit, visit: Visitor) -> "PublicHit":
        person = hit.person
        page = f"/events/{person.event_id}" if hit.event else None
        for each in () if page else visit.supervisors:
            if each.config.camera.id == person.camera:
                page = f"/cameras/{each.id}/recording?{urlencode({'at': (person.time - LEAD_IN).isoformat()})}"
        facts = {name: getattr(person, name) for name in ("id", "camera", "time", "track_id", "box", "event_id")}
        return cls(**facts, score=round(hit.score, 4), kind=hit.event.kind if hit.event else None, page=page)


class Backlog(BaseModel):
    events: int = Field(description="How many events have yet to be indexed.")
    recordings_since: datetime | None = Field(description="Recordings from then on may have yet to be indexed.")

    @classmethod
    def of(cls, visit: Visitor) -> "Backlog":
        since = visit.service.indexer.waiting_since(visit.cameras)
        return cls(events=people.unindexed_events(visit.store, visit.cameras), recordings_since=since)


class Found(BaseModel):
    hits: list[PublicHit]
    searched: int = Field(description="How many views of people were searched.")
    like: int | None = Field(description="The view that served as the example.")
    backlog: Backlog


@router.get("/search")
def search_people(visit: Reviewer, wanted: Annotated[_StrictlyWanted, Query()]) -> Found:
    """The people who fit best, whether or not anyone fits well. It matches clothes, not faces, and it is logged.

    While the text encoder is being fetched, the answer to `words` is 503, and says how far that has come.
    """
    return found_for(visit, wanted)


@router.get("/people/{person_id}/picture", response_class=Response)
def get_person_picture(visit: Reviewer, person_id: Annotated[Id, Path()]) -> Response:
    """A small JPEG of a hit."""
    person = _person(visit, person_id)
    visit.viewed(detail=f"search hits on {person.camera}", camera=person.camera)
    return Response(people.picture_of(visit.store, person.id), media_type="image/jpeg")


def found_for(visit: Visitor, wanted: Wanted) -> Found:
    if wanted.queries != 1:
        raise HTTPException(422, "give one of words, like and like_event")
    example = _example(visit, wanted)
    direction = unpacked(vector_of(example)) if example else _direction(visit, wanted.words or "")
    since, until = (each and visit.in_utc(each) for each in (wanted.since, wanted.until))
    _log(visit, wanted, example)
    scope = Scope(wanted.camera, visit.cameras, since, until, wanted.within)
    hits, searched = visit.service.indexer.search.best(direction, scope, wanted.limit)
    shown = [PublicHit.of(hit, visit) for hit in hits]
    return Found(hits=shown, searched=searched, like=example.id if example else None, backlog=Backlog.of(visit))


def _direction(visit: Visitor, words: str) -> np.ndarray:
    check_sentence(words)
    visit.service.text_encoder.require()
    return direction_of(words)


def _example(visit: Visitor, wanted: Wanted) -> IndexedPerson | None:
    if wanted.like:
        return _person(visit, wanted.like)
    if not wanted.like_event:
        return None
    event = stored_event(visit, wanted.like_event)
    if subjects := people.of_event(visit.store, event.id):
        return subjects[0]
    if (event.shot or 0) > event.indexed_shot:
        raise HTTPException(409, f"event {event.id} has yet to be indexed, which takes spare time; try again shortly")
    raise HTTPException(404, f"event {event.id} has no picture of a person")


def _person(visit: Visitor, person_id: int) -> IndexedPerson:
    if (person := people.by_id(visit.store, person_id)) and visit.sees(person.camera):
        return person
    raise HTTPException(404, f"there is no hit {person_id}; it goes with its event or its recording")


def _log(visit: Visitor, wanted: Wanted, example: IndexedPerson | None) -> None:
    """The entry is filed under the example's camera, so that no limited account reads of one that it may not see."""

    def local(moment: datetime) -> str:
        return f"{visit.in_utc(moment).astimezone(visit.service.timezone):%Y-%m-%d %H:%M:%S}"

    parts = [
        f"like person {example.track_id} on {example.camera} at {local(example.time)}"
        if example
        else f'"{wanted.words}"',
        wanted.camera and not example and f"on {wanted.camera}",
        wanted.within and f"in {wanted.within}",
        wanted.since and f"from {local(wanted.since)}",
        wanted.until and f"to {local(wanted.until)}",
    ]
    camera = example.camera if example else wanted.camera or ""
    detail = ", ".join(part for part in parts if isinstance(part, str))
    log.write(visit.store, visit.account, "search", detail=detail, camera=camera)
