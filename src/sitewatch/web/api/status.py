"""How the service itself is doing, and its log."""

from datetime import datetime

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict

from sitewatch.core.errors import StoreError
from sitewatch.store import cameras, log, search
from sitewatch.web.api.cameras import CameraHealth, list_cameras
from sitewatch.web.banners import Banner, banners
from sitewatch.web.context import Id, Text, Visit

LOG_PAGE = 200
router = APIRouter(tags=["Service"])


class Entry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    at: datetime
    account: str
    action: str
    event_id: int | None
    camera: str
    detail: str
    old: str
    new: str


class SiteStatus(BaseModel):
    banners: list[Banner]
    cameras: list[CameraHealth]
    unreviewed: int


@router.get("/healthz")
def health(visit: Visit) -> Response:
    """200 while the service can store events and evidence, else 503. It needs no login, and says nothing more."""
    try:
        cameras.known(visit.store)
    except StoreError:
        return JSONResponse({"status": "failing"}, 503)
    return JSONResponse({"status": "ok"}) if visit.service.can_store else JSONResponse({"status": "failing"}, 503)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(visit: Visit) -> Response:
    """For Prometheus. An account with the role `metrics` can read this and nothing else."""
    if visit.cameras is not None:
        raise HTTPException(403, "the metrics tell of all cameras, and this account is limited to some")
    return Response(visit.service.metrics(), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/problems")
def list_problems(visit: Visit) -> list[str]:
    """What a person should put right, such as a full disk or a receiver that is down."""
    return visit.service.problems()


@router.get("/api/status")
def get_status(visit: Visit) -> SiteStatus:
    """What every open page keeps up to date."""
    waiting = search.Filter(verdict="unreviewed", silenced=False, among=visit.cameras)
    return SiteStatus(
        banners=banners(visit), cameras=list_cameras(visit), unreviewed=search.count(visit.store, waiting)
    )


@router.get("/api/log")
def read_log(
    visit: Visit,
    before: Id | None = None,
    event_id: Id | None = None,
    account: Text = "",
    action: Text = "",
    camera: Text = "",
) -> list[Entry]:
    """Who viewed, judged, exported or changed what: the latest 200 entries, or those `before` an entry's id."""
    wanted = log.Filter(account, action, camera, event_id, visit.cameras)
    return [Entry.model_validate(entry) for entry in log.latest(visit.store, LOG_PAGE, before, wanted)]
