"""Events' pictures and clips, and exports."""

import io
import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from PIL import Image
from starlette.background import BackgroundTask

from sitewatch import assets
from sitewatch.evidence.blur import HeadFinder
from sitewatch.evidence.clips import StoredClip, Stretch, clip_of
from sitewatch.evidence.export import export_events
from sitewatch.evidence.training_set import export_dataset
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.store import log
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.schema import StoredEvent, now
from sitewatch.web.api.events import LIST
from sitewatch.web.context import Admin, Id, TheEvent, Time, Visit, Visitor, stored_event

THUMBNAIL = (400, 300)
router = APIRouter(prefix="/api", tags=["Evidence"])


@router.get("/events/{event_id}/picture", response_class=FileResponse)
def get_picture(visit: Visit, event: TheEvent, plain: bool = False) -> Response:
    """A JPEG of its best moment, with boxes unless `plain`."""
    evidence = EvidenceFiles(visit.store, event)
    path = _existing(event.shot, evidence.plain if plain else evidence.picture)
    visit.viewed(event)
    return FileResponse(path)


@router.get("/events/{event_id}/thumbnail", response_class=FileResponse)
def get_thumbnail(visit: Visit, event: TheEvent, listed: bool = False) -> Response:
    """A small JPEG of the part of the picture round its box. One that is `listed` is logged as a view of the list."""
    path = _existing(event.shot, EvidenceFiles(visit.store, event).picture)
    if listed:
        visit.viewed(detail=LIST)
    else:
        visit.viewed(event)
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
def get_clip(visit: Visit, event: TheEvent, until: Time | None = None) -> Response:
    """An H.264 MP4. While the event is open it grows, unless `until` holds it to an earlier `clip_end`."""
    return FileResponse(_clip(visit, event, until).clip())


@router.get("/events/{event_id}/frames", response_class=FileResponse)
def get_frames(visit: Visit, event: TheEvent, until: Time | None = None) -> Response:
    """Each frame's time in the clip, and its people: a track's id, or 0, and a box in fractions of the picture."""
    return Response(_clip(visit, event, until).index(), media_type="application/json")


@router.get("/export", response_class=FileResponse)
def export(
    visit: Admin, ids: Annotated[list[Id], Query(alias="id", min_length=1, max_length=500)], blur: bool = False
) -> Response:
    """A zip of these events with a SHA-256 manifest. With `blur`, a person who was not detected stays unblurred."""
    chosen = [stored_event(visit, event_id) for event_id in dict.fromkeys(ids)]

    def write(out: IO[bytes]) -> None:
        choice = ModelChoice(visit.service.site.models.people, second_look=False)
        digest = export_events(visit.store, chosen, visit.account, HeadFinder(ModelPool(choice)) if blur else None, out)
        for event in chosen:
            log.write(visit.store, visit.account, "export", event, f"{'blurred, ' * blur}manifest {digest}")

    return _download("evidence-blurred" if blur else "evidence", write)


@router.get("/dataset", response_class=FileResponse)
def dataset(visit: Admin) -> Response:
    """A zip of the confirmed and dismissed behaviours, with a recipe for `sitewatch train`."""

    def write(out: IO[bytes]) -> None:
        digest = export_dataset(visit.store, visit.service.site.models.behaviours or assets.BEHAVIOURS, out)
        log.write(visit.store, visit.account, "export", detail=f"the verdicts as a data set, manifest {digest}")

    return _download("verdicts", write)


def _existing(listed: object, path: Path) -> Path:
    if not listed or not path.is_file():
        raise HTTPException(404, "this event has no such evidence")
    return path


def _clip(visit: Visitor, event: StoredEvent, until: datetime | None) -> Stretch | StoredClip:
    if not (clip := clip_of(visit.store, event, until and visit.in_utc(until))):
        raise HTTPException(404, "this event has no such evidence")
    visit.viewed(event)
    return clip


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
