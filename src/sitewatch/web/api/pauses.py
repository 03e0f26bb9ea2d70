"""Disarming and snoozing."""

from datetime import datetime, timedelta

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from sitewatch.store import pauses
from sitewatch.store.pauses import PauseKind
from sitewatch.store.schema import now
from sitewatch.web.context import Reviewer, Text, Visit, Visitor

LONGEST_SNOOZE = timedelta(hours=12)
router = APIRouter(prefix="/api/pauses", tags=["Arming"])


class NewPause(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    kind: PauseKind = Field(description="Disarmed, rules raise nothing. Snoozed, events are kept but nobody is told.")
    camera: Text = Field(pauses.SITE, description="A camera's name, or none for the whole site.")
    minutes: float | None = Field(None, gt=0, le=366 * 24 * 60, description="Disarming may be for no set time.")


class PublicPause(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    kind: PauseKind
    camera: str
    until: datetime | None
    account: str


@router.get("")
def list_pauses(visit: Visit) -> list[PublicPause]:
    """What is disarmed or snoozed now."""
    shown = (each for each in pauses.in_force(visit.store) if each.camera == pauses.SITE or visit.sees(each.camera))
    return [PublicPause.model_validate(each) for each in shown]


@router.put("", status_code=204)
def pause(visit: Reviewer, wanted: NewPause) -> None:
    """A reviewer may snooze, for up to 12 hours. Only an admin disarms. Receivers are told of both."""
    _require_right_to(visit, wanted.kind, wanted.camera)
    length = None if wanted.minutes is None else timedelta(minutes=wanted.minutes)
    if wanted.kind == "snoozed" and (length is None or length > LONGEST_SNOOZE):
        raise HTTPException(422, "a snooze needs its minutes, and may last at most 12 hours")
    visit.service.set_pause(wanted.camera, wanted.kind, True, None if length is None else now() + length, visit.account)


@router.delete("", status_code=204)
def resume(visit: Reviewer, kind: PauseKind, camera: Text = pauses.SITE) -> None:
    """Arm again, or end a snooze."""
    _require_right_to(visit, kind, camera)
    visit.service.set_pause(camera, kind, False, None, visit.account)


def _require_right_to(visit: Visitor, kind: PauseKind, camera: str) -> None:
    if kind == "disarmed":
        visit.require("admin")
    if camera == pauses.SITE and not visit.sees(camera):
        raise HTTPException(403, "this account is limited to some cameras, and cannot snooze the whole site")
    known = {pauses.SITE, *visit.service.sources, *(each.camera for each in visit.service.pauses)}
    if camera not in known or not visit.sees(camera):
        raise HTTPException(404, f"there is no live camera {camera}")
