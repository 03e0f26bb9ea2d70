"""Events, their evidence, verdicts and exports."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field
from starlette.background import BackgroundTask

from sitewatch import assets
from sitewatch.evidence.blur import HeadFinder
from sitewatch.evidence.export import export_events
from sitewatch.evidence.training_set import export_dataset
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.store import events, log
from sitewatch.store.events import Verdict
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import PublicEvent, public_event
from sitewatch.store.schema import StoredEvent, now
from sitewatch.web.context import Id, Selection, Text, TheEvent, Visit, stored_event

THUMBNAIL = (400, 300)
router = APIRouter(prefix="/api", tags=["Events"])


class EventPage(BaseModel):
    events: list[PublicEvent]
    next: str | None = Field(description="Pass it as `after` for the next page.")


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict | None = None
    note: Text | None = Field(None, max_length=20_000)
    held: bool | None = None


@router.get("/events")
def list_events(visit: Visit, selection: Selection) -> EventPage:
    """The newest first."""
    log.viewed(visit.store, visit.account, detail="the list of events")
    found, following = selection.page(visit.service)
    return EventPage(events=[public_event(event) for event in found], next=following)


@router.get("/events/{event_id}")
def get_event(visit: Visit, event: TheEvent) -> PublicEvent:
    log.viewed(visit.store, visit.account, event.id)
    return public_event(event)


@router.patch("/events/{event_id}")
def review_event(visit: Visit, event: TheEvent, review: Review) -> PublicEvent:
    """Give a verdict, write a note, or put it on hold. What is left out stays as it is."""
    changed = events.review(visit.store, event.id, visit.account, review.model_dump(exclude_none=True))
    return public_event(changed or event)


@router.get("/events/{event_id}/picture", response_class=FileResponse)
def get_picture(visit: Visit, event: TheEvent, plain: bool = False) -> Response:
    """A JPEG of its best moment, with boxes unless `plain`."""
    evidence = EvidenceFiles(visit.store, event)
    return _evidence(visit, event, event.shot, evidence.plain if plain else evidence.picture)


@router.get("/events/{event_id}/thumbnail", response_class=FileResponse)
def get_thumbnail(visit: Visit, event: TheEvent) -> Response:
    """A small JPEG of the part of the picture round its box."""
    path = _existing(event.shot, EvidenceFiles(visit.store, event).picture)
    log.viewed(visit.store, visit.account, detail="the list of events")
    with Image.open(path) as picture:
        width, height = picture.size
        small = io.BytesIO()
        scale = width / (event.size or picture.size)[0]
        x1, y1, x2, y2 = (scale * side for side in event.box) if event.box else (0, 0, width, height)
        across = min(width, max(THUMBNAIL[0], 1.5 * (x2 - x1), 2 * (y2 - y1)))
        down = min(height, across * THUMBNAIL[1] / THUMBNAIL[0])
        left, top = (
            min(max((x1 + x2 - across) / 2, 0), width - across),
            min(max((y1 + y2 - down) / 2, 0), height - down),
        )
        part = picture.crop((left, top, left + across, top + down))
    part.thumbnail(THUMBNAIL)
    part.save(small, "JPEG", quality=80)
    return Response(small.getvalue(), media_type="image/jpeg")


@router.get("/events/{event_id}/clip", response_class=FileResponse)
def get_clip(visit: Visit, event: TheEvent) -> Response:
    """An H.264 MP4. While the event is open, it has only the first seconds."""
    return _evidence(visit, event, event.clip_start, EvidenceFiles(visit.store, event).clip)


@router.get("/events/{event_id}/frames", response_class=FileResponse)
def get_frames(visit: Visit, event: TheEvent) -> Response:
    """Each frame's time in the clip, and its people: a track's id, or 0, and a box in fractions of the picture."""
    return _evidence(visit, event, event.clip_start, EvidenceFiles(visit.store, event).index)


@router.get("/export", response_class=FileResponse)
def export(
    visit: Visit, ids: Annotated[list[Id], Query(alias="id", min_length=1, max_length=500)], blur: bool = False
) -> Response:
    """A zip of these events with a SHA-256 manifest. With `blur`, a person who was not detected stays unblurred."""
    chosen = [stored_event(visit, event_id) for event_id in dict.fromkeys(ids)]

    def write(out: IO[bytes]) -> None:
        choice = ModelChoice(visit.service.site.models.people, second_look=False)
        digest = export_events(visit.store, chosen, visit.account, HeadFinder(ModelPool(choice)) if blur else None, out)
        for event in chosen:
            log.write(visit.store, visit.account, "export", event.id, f"{'blurred, ' * blur}manifest {digest}")

    return _download("evidence-blurred" if blur else "evidence", write)


@router.get("/dataset", response_class=FileResponse)
def dataset(visit: Visit) -> Response:
    """A zip of the confirmed and dismissed behaviours, with a recipe for `sitewatch train`."""

    def write(out: IO[bytes]) -> None:
        digest = export_dataset(visit.store, visit.service.site.models.behaviours or assets.BEHAVIOURS, out)
        log.write(visit.store, visit.account, "export", detail=f"the verdicts as a data set, manifest {digest}")

    return _download("verdicts", write)


def _existing(listed: object, path: Path) -> Path:
    if not listed or not path.is_file():
        raise HTTPException(404, "this event has no such evidence")
    return path


def _evidence(visit: Visit, event: StoredEvent, listed: object, path: Path) -> Response:
    response = FileResponse(_existing(listed, path))
    log.viewed(visit.store, visit.account, event.id)
    return response


def _download(name: str, write: Callable[[IO[bytes]], None]) -> Response:
    """Made whole before any of it is sent, in a file that has no name and so cannot be left behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write(file)
    headers = {
        "Content-Disposition": f'attachment; filename="sitewatch-{name}-{now():%Y%m%dT%H%M%SZ}.zip"',
        "Content-Length": str(file.tell()),
    }
    file.seek(0)
    blocks = iter(lambda: file.read(2**20), b"")
    return StreamingResponse(blocks, 200, headers, "application/zip", BackgroundTask(file.close))
