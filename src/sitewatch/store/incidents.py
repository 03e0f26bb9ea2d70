"""Incidents: events of one camera that overlap in time."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sitewatch.events.service_kinds import NOTICES
from sitewatch.store import search
from sitewatch.store.database import Store
from sitewatch.store.schema import StoredEvent, now

NEIGHBOURS = 24
"""An incident is sought among this many events on each side of one, which bounds it where events never stop."""
_TOUCHING = timedelta(seconds=1)


def grouped(events: Iterable[StoredEvent]) -> list[list[StoredEvent]]:
    """Gives the incidents, the newest first, each with its events in the order in which they began."""
    incidents: list[list[StoredEvent]] = []
    latest: dict[str, tuple[datetime, list[StoredEvent]]] = {}
    for event in sorted(events, key=search.place_of):
        end = now() if event.open else event.end
        until, incident = latest.get(event.camera, (None, []))
        if event.kind in NOTICES:
            incidents.append([event])
        elif until and event.start <= until + _TOUCHING:
            incident.append(event)
            latest[event.camera] = max(until, end), incident
        else:
            incidents.append(incident := [event])
            latest[event.camera] = end, incident
    return sorted(incidents, key=lambda incident: search.place_of(incident[-1]), reverse=True)


def around(store: Store, event: StoredEvent) -> list[StoredEvent]:
    wanted = search.Filter(event.camera, silenced=event.silenced)
    near = [
        each for way in (False, True) for each in search.find(store, wanted, NEIGHBOURS, search.place_of(event), way)
    ]
    return next(incident for incident in grouped([event, *near]) if event in incident)
