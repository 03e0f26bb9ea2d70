"""What the routes ask for: the service, who is asking and with what rights, and what an id names."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, get_args

from fastapi import Depends, HTTPException, Path, Request
from pydantic import Field, StringConstraints

from sitewatch.service.service import Service
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import events, log
from sitewatch.store.accounts import Role
from sitewatch.store.database import Store
from sitewatch.store.schema import Account, StoredEvent

Id = Annotated[int, Field(ge=1, lt=2**31)]
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
"""PostgreSQL cannot hold that one character."""
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^\P{Cc}*$")]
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
    def holder(self) -> Account:
        return self.request.state.account

    @property
    def account(self) -> str:
        return self.holder.name

    @property
    def cameras(self) -> list[str] | None:
        """The only cameras that the account may see, if it is limited."""
        return self.holder.cameras

    @property
    def supervisors(self) -> list[Supervisor]:
        return [each for each in self.service.supervisors.values() if self.sees(each.config.camera.id)]

    @property
    def event_kinds(self) -> list[str]:
        rules = (rule for each in self.supervisors for rule in each.config.rules_when_armed)
        return self.service.site.event_kinds(rules)

    def sees(self, camera: str) -> bool:
        return self.cameras is None or camera in self.cameras

    def may(self, role: Role) -> bool:
        """Says whether the account has at least this role."""
        return get_args(Role).index(self.holder.role) >= get_args(Role).index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise HTTPException(403, f"only {'an admin' if role == 'admin' else 'a reviewer or an admin'} may do that")

    def viewed(self, event: StoredEvent | None = None, detail: str = "", camera: str = "") -> None:
        log.write_once(self.store, self.account, "view", event, detail, camera)

    def in_utc(self, time: datetime) -> datetime:
        """A time with no offset is in the site's time zone."""
        return time.replace(tzinfo=time.tzinfo or self.service.timezone).astimezone(UTC)


Visit = Annotated[Visitor, Depends()]


def _reviewer(visit: Visit) -> Visitor:
    visit.require("reviewer")
    return visit


def _admin(visit: Visit) -> Visitor:
    visit.require("admin")
    return visit


Reviewer = Annotated[Visitor, Depends(_reviewer)]
Admin = Annotated[Visitor, Depends(_admin)]


def stored_event(visit: Visit, event_id: Annotated[Id, Path()]) -> StoredEvent:
    """An event of a camera that the account may not see is as one that does not exist."""
    if (event := events.by_id(visit.store, event_id)) and visit.sees(event.camera):
        return event
    raise HTTPException(404, f"there is no event {event_id}; retention may have removed it")


def _supervisor(visit: Visit, camera_id: int) -> Supervisor:
    if (supervisor := visit.service.supervisors.get(camera_id)) and visit.sees(supervisor.config.camera.id):
        return supervisor
    raise HTTPException(404, f"there is no live camera {camera_id}")


TheEvent = Annotated[StoredEvent, Depends(stored_event)]
TheCamera = Annotated[Supervisor, Depends(_supervisor)]
