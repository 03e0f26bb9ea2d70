"""A camera's rolling recording."""

from datetime import datetime

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field

from sitewatch.evidence import recordings
from sitewatch.evidence.clips import LONGEST_CLIP, Stretch
from sitewatch.store.public import PublicEvent, public_event
from sitewatch.web.context import Reviewer, Text, TheCamera, Time, Visit

router = APIRouter(prefix="/api/cameras/{camera_id}/recording", tags=["Recordings"])


class Span(BaseModel):
    since: datetime
    until: datetime


class NewHold(BaseModel):
    model_config = ConfigDict(extra="forbid")

    since: Time
    until: Time
    note: Text = Field("", max_length=20_000)


@router.get("/spans")
def list_spans(visit: Visit, supervisor: TheCamera, since: Time, until: Time) -> list[Span]:
    """The stretches of which there is video."""
    spans = recordings.spans(visit.store, supervisor.config.camera.id, visit.in_utc(since), visit.in_utc(until))
    return [Span(since=start, until=end) for start, end in spans]


@router.get("", response_class=FileResponse)
def get_recording(visit: Visit, supervisor: TheCamera, since: Time, until: Time) -> Response:
    """An H.264 MP4 of up to ten minutes, from the keyframe before `since`."""
    camera = supervisor.config.camera.id
    stretch = Stretch(visit.store, camera, visit.in_utc(since), visit.in_utc(until))
    if stretch.until - stretch.since > LONGEST_CLIP:
        raise HTTPException(422, "ask for at most ten minutes at a time")
    if not stretch.start:
        raise HTTPException(404, "no video of that time is stored")
    local = stretch.since.astimezone(visit.service.timezone)
    visit.viewed(detail=f"recording: {camera} at {local:%Y-%m-%d %H:%M}", camera=camera)
    return FileResponse(stretch.clip())


@router.post("/holds", status_code=201)
def hold_stretch(visit: Reviewer, supervisor: TheCamera, wanted: NewHold) -> list[PublicEvent]:
    """Keep up to 24 hours. Each ten minutes become an event on hold, which can be exported as any other."""
    since, until = visit.in_utc(wanted.since), visit.in_utc(wanted.until)
    held = recordings.hold(visit.store, supervisor.config.camera.id, since, until, visit.account, wanted.note)
    return [public_event(event) for event in held]
