"""The list of events, the review queue, and one event."""

from dataclasses import replace
from datetime import timedelta

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from sitewatch.events import service_kinds
from sitewatch.evidence.indexing import subjects_of
from sitewatch.store import accounts, cameras, events, incidents, log, search
from sitewatch.store.schema import StoredEvent, now
from sitewatch.web.api.events import LIST
from sitewatch.web.charts import Timeline
from sitewatch.web.context import TheEvent, Visit, Visitor
from sitewatch.web.rendering import link, render
from sitewatch.web.selection import PageSelection

JUST_JUDGED = timedelta(minutes=30)
"""For this long, stepping back still comes to an event whose verdict has taken it out of the filter."""
router = APIRouter()


@router.get("/")
def events_page(visit: Visit, selection: PageSelection) -> Response:
    wanted = selection.filter(visit)
    visit.viewed(detail=LIST)
    found, following = selection.page(visit)
    configs = [each.config for each in visit.supervisors if wanted.camera in (None, each.config.camera.id)]
    rules = {rule.id: service_kinds.rule_title(rule) for config in configs for rule in config.rules_when_armed}
    zones = {zone for config in configs for zone in config.camera.zones} | {each.zone for each in found if each.zone}
    return render(
        visit,
        "events",
        incidents=incidents.grouped(found),
        events=found,
        total=search.count(visit.store, wanted),
        following=following,
        wanted=wanted,
        cameras=[name for name in cameras.known(visit.store) if visit.sees(name)],
        kinds=visit.event_kinds,
        zones=sorted(zones),
        rules={event.rule_id: event.rule for event in found if event.rule_id} | rules,
        timeline=Timeline(visit.store, wanted, (each.camera.id for each in configs), (each.start for each in found)),
        recorded={each.config.camera.id: each.id for each in visit.supervisors if each.config.camera.record},
        first_steps=_first_steps(visit),
    )


@router.get("/review")
def queue(visit: Visit, selection: PageSelection) -> Response:
    """Goes to the next unreviewed event: the one named by `at` or the first older, and then round to the newest."""
    waiting = replace(selection.filter(visit), verdict="unreviewed")
    at = visit.request.query_params.get("at", "")
    last = events.by_id(visit.store, int(at)) if at.isascii() and at.isdecimal() and len(at) < 10 else None
    place = (search.place_of(last)[0], last.id + 1) if last and visit.sees(last.camera) else None
    for event in search.find(visit.store, waiting, 1, place) or search.find(visit.store, waiting, 1):
        return RedirectResponse(link(visit, f"/events/{event.id}", verdict="unreviewed", queue=1), 303)
    return render(visit, "reviewed")


@router.get("/events/{event_id}")
def event_page(visit: Visit, event: TheEvent, selection: PageSelection) -> Response:
    visit.viewed(event)
    wanted = selection.filter(visit)
    stepping = replace(wanted, judged_since=now() - JUST_JUDGED)
    place = search.place_of(event)
    older, newer = (next(iter(search.find(visit.store, stepping, 1, place, way)), None) for way in (False, True))
    in_queue = "queue" in visit.request.query_params
    return render(
        visit,
        "event",
        event=event,
        older=older,
        newer=newer,
        incident=incidents.around(visit.store, event),
        remaining=search.count(visit.store, replace(wanted, verdict="unreviewed")) if in_queue else None,
        history=log.latest(visit.store, 20, wanted=log.Filter(event_id=event.id)),
        shows_people=bool(event.shot and subjects_of(event)),
        disagreement=_disagreement(visit, event),
        recorded=next((each for each in visit.supervisors if each.config.camera.id == event.camera), None),
    )


def _disagreement(visit: Visitor, event: StoredEvent) -> dict[str, str]:
    """Gives each reviewer's latest verdict, if they differ."""
    entries = log.latest(visit.store, 50, wanted=log.Filter(action="verdict", event_id=event.id))
    latest = {entry.account: entry.detail for entry in reversed(entries)}
    verdicts = {account: verdict for account, verdict in latest.items() if verdict != "unreviewed"}
    return verdicts if len(set(verdicts.values())) > 1 else {}


def _first_steps(visit: Visitor) -> list[tuple[str, str, bool]]:
    """Gives an admin each step, its page and whether it is done, until the site has a camera and a receiver."""
    service = visit.service
    own = [] if service.site.is_demo and not service.site.added_cameras else visit.supervisors
    if not visit.may("admin") or (own and service.deliveries):
        return []
    drawn = any(each.config.camera.zones or each.config.camera.lines or each.config.camera.masks for each in own)
    return [
        ("Add a camera", "/settings/camera", bool(own)),
        ("Draw zones, and choose rules", f"/cameras/{own[0].id}" if own else "/settings/camera", drawn),
        ("Give your staff accounts", "/accounts", len(accounts.names(visit.store)) > 1),
        ("Choose who gets the alerts", "/settings#receivers", bool(service.deliveries)),
    ]
