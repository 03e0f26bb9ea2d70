"""Events, and what reviewers make of them."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from sitewatch.store import reviews, search
from sitewatch.store.events import Verdict
from sitewatch.store.public import PublicEvent, public_event
from sitewatch.web.context import Id, Reviewer, Text, TheEvent, Visit, stored_event
from sitewatch.web.selection import Selection

LIST = "the list of events"
router = APIRouter(prefix="/api", tags=["Events"])


class EventPage(BaseModel):
    events: list[PublicEvent]
    next: str | None = Field(description="Pass it as `after` for the next page.")


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict | None = None
    note: Text | None = Field(None, max_length=20_000)
    held: bool | None = None
    seen_verdict: Verdict | None = Field(None, description="If the verdict is no longer this, the answer is 409.")
    seen_note: Text | None = Field(None, description="If the note is no longer this, the new one goes under it.")


class OneVerdict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Id
    verdict: Verdict
    seen_verdict: Verdict | None = None


class Verdicts(BaseModel):
    events: list[PublicEvent] = Field(description="Those that took their verdict.")
    conflicts: list[str] = Field(description="A sentence for each that someone else had judged meanwhile.")


@router.get("/events")
def list_events(visit: Visit, selection: Selection) -> EventPage:
    """The newest first."""
    visit.viewed(detail=LIST)
    found, following = selection.page(visit)
    return EventPage(events=[public_event(event) for event in found], next=following)


@router.get("/event-count")
def count_events(visit: Visit, selection: Selection) -> int:
    """How many events match."""
    return search.count(visit.store, selection.filter(visit))


@router.patch("/events")
def judge_events(visit: Reviewer, verdicts: Annotated[list[OneVerdict], Body(max_length=500)]) -> Verdicts:
    """Give several verdicts at once."""
    done = Verdicts(events=[], conflicts=[])
    for event, each in [(stored_event(visit, each.id), each) for each in verdicts]:
        try:
            changes = reviews.Changes(each.verdict, seen_verdict=each.seen_verdict)
            done.events.append(public_event(reviews.review(visit.store, event.id, visit.account, changes) or event))
        except reviews.ConflictError as conflict:
            done.conflicts.append(str(conflict))
    return done


@router.get("/events/{event_id}")
def get_event(visit: Visit, event: TheEvent) -> PublicEvent:
    visit.viewed(event)
    return public_event(event)


@router.patch("/events/{event_id}")
def review_event(visit: Reviewer, event: TheEvent, review: Review) -> PublicEvent:
    """Give a verdict, write a note, or put it on hold. What is left out stays as it is.

    Only an admin releases a hold. Without `seen_note`, a note by another account is kept above the new one.
    """
    if review.held is False and not visit.may("admin"):
        if event.held:
            raise HTTPException(403, "only an admin may release a hold")
        review.held = None
    try:
        return public_event(
            reviews.review(visit.store, event.id, visit.account, reviews.Changes(**dict(review))) or event
        )
    except reviews.ConflictError as conflict:
        raise HTTPException(409, str(conflict)) from None
