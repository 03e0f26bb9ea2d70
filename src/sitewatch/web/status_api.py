"""How the service itself is doing, and its log."""

from datetime import datetime

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict

from sitewatch.core.errors import StoreError
from sitewatch.store import cameras, log
from sitewatch.web.context import Id, Visit

LOG_PAGE = 200
router = APIRouter(tags=["Service"])


class Entry(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    at: datetime
    account: str
    action: str
    event_id: int | None
    detail: str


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
    """For Prometheus."""
    return Response(visit.service.metrics(), media_type=CONTENT_TYPE_LATEST)


@router.get("/api/problems")
def list_problems(visit: Visit) -> list[str]:
    """What a person should put right, such as a full disk or a receiver that is down."""
    return visit.service.problems()


@router.get("/api/log")
def read_log(visit: Visit, before: Id | None = None, event_id: Id | None = None) -> list[Entry]:
    """Who viewed, judged, exported or drew what: the latest 200 entries, or those `before` an entry's id."""
    return [Entry.model_validate(entry) for entry in log.latest(visit.store, LOG_PAGE, before, event_id)]
