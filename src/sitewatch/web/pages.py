"""The review page's screens."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from sitewatch.config.camera import drawn_rules
from sitewatch.config.site import DISK_KIND
from sitewatch.store import cameras, corrections, log, search
from sitewatch.web.cameras_api import CameraHealth
from sitewatch.web.charts import HourlyCounts, Timeline, Trends
from sitewatch.web.context import Id, Selection, TheCamera, TheEvent, Visit
from sitewatch.web.corrections_api import CORRECTIONS_PAGE, list_corrections
from sitewatch.web.forms import form_fields
from sitewatch.web.rendering import render
from sitewatch.web.status_api import LOG_PAGE

router = APIRouter()


@router.get("/")
def events_page(visit: Visit, selection: Selection) -> Response:
    service = visit.service
    wanted = selection.filter(visit.service)
    log.viewed(visit.store, visit.account, detail="the list of events")
    found, following = selection.page(service)
    return render(
        visit,
        "events",
        events=found,
        following=following,
        wanted=wanted,
        cameras=cameras.known(visit.store),
        kinds=[*service.site.kinds, DISK_KIND],
        timeline=Timeline(visit.store, wanted, service.sources, (event.start for event in found)),
    )


@router.get("/events/{event_id}")
def event_page(visit: Visit, event: TheEvent, selection: Selection) -> Response:
    log.viewed(visit.store, visit.account, event.id)
    wanted = selection.filter(visit.service)
    place = search.place_of(event)
    older, newer = (next(iter(search.find(visit.store, wanted, 1, place, way)), None) for way in (False, True))
    history = log.latest(visit.store, 20, event_id=event.id)
    return render(visit, "event", event=event, older=older, newer=newer, history=history)


@router.get("/live")
def live_page(visit: Visit) -> Response:
    return render(
        visit, "live", cameras=[CameraHealth.of(supervisor) for supervisor in visit.service.supervisors.values()]
    )


@router.get("/cameras/{camera_id}")
def camera_page(visit: Visit, supervisor: TheCamera) -> Response:
    site = visit.service.site
    camera = supervisor.config.camera
    return render(
        visit,
        "camera",
        camera=CameraHealth.of(supervisor),
        drawings=[(row, drawn_rules(row, site.kinds, camera)) for row in cameras.drawings(visit.store, supervisor.id)],
        written=site.camera(camera.id),
        forms={name: (kind, form_fields(kind.Params)) for name, kind in site.kinds.items() if kind.drawn_as},
    )


@router.get("/trends")
def trends_page(visit: Visit, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    zone = visit.service.timezone
    return render(visit, "trends", trends=Trends(visit.store, zone, days), counts=HourlyCounts(visit.store, zone))


@router.get("/learning")
def learning_page(visit: Visit, before: Id | None = None) -> Response:
    listed = list_corrections(visit, before)
    suggestions = corrections.suggestions(visit.store)
    return render(visit, "learning", corrections=listed, suggestions=suggestions, more=len(listed) == CORRECTIONS_PAGE)


@router.get("/log")
def log_page(visit: Visit, before: Id | None = None) -> Response:
    entries = log.latest(visit.store, LOG_PAGE, before)
    return render(visit, "log", entries=entries, more=len(entries) == LOG_PAGE)


@router.get("/docs")
def docs_page(visit: Visit) -> Response:
    return render(visit, "docs", api=visit.request.app.openapi())
