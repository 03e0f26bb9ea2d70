"""What the routes ask for: the service, who is asking, and the event or camera that an id names."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Query, Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from sitewatch.events.event import Severity
from sitewatch.service.service import Service
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import events, search
from sitewatch.store.database import Store
from sitewatch.store.events import Verdict
from sitewatch.store.schema import StoredEvent

Id = Annotated[int, Field(ge=1, lt=2**31)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
"""PostgreSQL cannot hold that one character."""
Time = Annotated[datetime, Field(ge=datetime(1970, 1, 1), lt=datetime(3000, 1, 1))]


@dataclass(frozen=True)
class Visitor:
    request: Request

    @property
    def service(self) -> Service:
        return self.request.app.state.service

    @property
    def store(self) -> Store:
        return self.service.store

    @property
    def account(self) -> str:
        return self.request.state.account


Visit = Annotated[Visitor, Depends()]


def stored_event(visit: Visit, event_id: Annotated[Id, Path()]) -> StoredEvent:
    if event := events.by_id(visit.store, event_id):
        return event
    raise HTTPException(404, f"there is no event {event_id}; retention may have removed it")


def _supervisor(visit: Visit, camera_id: int) -> Supervisor:
    if supervisor := visit.service.supervisors.get(camera_id):
        return supervisor
    raise HTTPException(404, f"there is no live camera {camera_id}")


TheEvent = Annotated[StoredEvent, Depends(stored_event)]
TheCamera = Annotated[Supervisor, Depends(_supervisor)]


class _Selection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    camera: Text | None = Field(None, description="A camera's name.")
    kind: Text | None = None
    severity: Severity | None = None
    verdict: Verdict | None = None
    held: bool | None = None
    silenced: bool = Field(False, description="True gives the events that corrections held back, and only those.")
    since: Time | None = Field(None, description="Of an event's start. With no offset, in the site's time zone.")
    until: Time | None = None
    after: str | None = Field(None, pattern=r"^-?\d{1,15}_\d{1,9}$", description="The `next` of the page before.")
    limit: int = Field(48, ge=1, le=500)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_any(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value != ""}

    def filter(self, service: Service) -> search.Filter:
        since, until = (
            time and time.replace(tzinfo=time.tzinfo or service.timezone).astimezone(UTC)
            for time in (self.since, self.until)
        )
        return search.Filter(
            self.camera, self.kind, self.severity, self.verdict, self.held, since, until, self.silenced
        )

    def page(self, service: Service) -> tuple[list[StoredEvent], str | None]:
        """Gives its events, and what `after` must be for the next page."""
        start, _, event_id = (self.after or "").partition("_")
        past = (int(start), int(event_id)) if self.after else None
        found = search.find(service.store, self.filter(service), self.limit + 1, past)
        following = "_".join(map(str, search.place_of(found[-2]))) if len(found) > self.limit else None
        return found[: self.limit], following


Selection = Annotated[_Selection, Query()]
