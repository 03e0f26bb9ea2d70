"""The review page's screens."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from sitewatch.rules.camera import Rule
from sitewatch.service.settings import kinds_of
from sitewatch.store import cameras, log, search
from sitewatch.web.cameras_api import CameraHealth
from sitewatch.web.charts import Timeline, Trends
from sitewatch.web.context import Id, Selection, TheCamera, TheEvent, Visit
from sitewatch.web.rendering import render
from sitewatch.web.status_api import LOG_PAGE

router = APIRouter()


@router.get("/")
def events_page(visit: Visit, selection: Selection) -> Response:
    station, wanted = visit.station, selection.filter(visit.station)
    log.viewed(visit.store, visit.account, detail="the list of events")
    found, following = selection.page(station)
    return render(
        visit,
        "events",
        events=found,
        following=following,
        wanted=wanted,
        cameras=cameras.known(visit.store),
        kinds=kinds_of(station.settings.behaviours),
        timeline=Timeline(visit.store, wanted, station.settings.sources, (event.start for event in found)),
    )


@router.get("/events/{event_id}")
def event_page(visit: Visit, event: TheEvent, selection: Selection) -> Response:
    log.viewed(visit.store, visit.account, event.id)
    wanted, place = selection.filter(visit.station), search.place_of(event)
    older, newer = (next(iter(search.find(visit.store, wanted, 1, place, way)), None) for way in (False, True))
    history = log.latest(visit.store, 20, event_id=event.id)
    return render(visit, "event", event=event, older=older, newer=newer, history=history)


@router.get("/live")
def live_page(visit: Visit) -> Response:
    return render(visit, "live", cameras=[CameraHealth.of(keeper) for keeper in visit.station.keepers.values()])


@router.get("/cameras/{camera_id}")
def camera_page(visit: Visit, keeper: TheCamera) -> Response:
    settings = visit.station.settings
    drawings = [
        (drawing, [Rule(**rule) for rule in drawing.rules]) for drawing in cameras.drawings(visit.store, keeper.id)
    ]
    written = settings.file.cameras[keeper.plan.name]
    return render(
        visit,
        "camera",
        camera=CameraHealth.of(keeper),
        drawings=drawings,
        written=written,
        written_rules=written.rules_in_force(settings.behaviours),
        behaviours=settings.behaviours,
    )


@router.get("/trends")
def trends_page(visit: Visit, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    return render(visit, "trends", trends=Trends(visit.store, visit.station.timezone, days))


@router.get("/log")
def log_page(visit: Visit, before: Id | None = None) -> Response:
    entries = log.latest(visit.store, LOG_PAGE, before)
    return render(visit, "log", entries=entries, more=len(entries) == LOG_PAGE)


@router.get("/docs")
def docs_page(visit: Visit) -> Response:
    return render(visit, "docs", api=visit.request.app.openapi())
