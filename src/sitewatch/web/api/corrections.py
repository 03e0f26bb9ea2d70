"""What the cameras have learned from verdicts."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from sitewatch.store import cameras, corrections
from sitewatch.store.corrections import Suggestion
from sitewatch.store.schema import StoredCorrection
from sitewatch.web.context import Admin, Id, Text, Visit

CORRECTIONS_PAGE = 200
router = APIRouter(prefix="/api", tags=["Learning"])


class PublicCorrection(BaseModel):
    id: int
    at: datetime
    account: str
    camera: str
    kind: str
    event_id: int | None = Field(description="The dismissed event whose look-alikes it holds back.")
    threshold: float | None = Field(description="If it is a threshold, the score under which events are silenced.")
    state: Literal["in force", "refused", "undone"]
    dismissed_silenced: int = Field(description="How many of the camera's dismissed events it would have silenced.")
    confirmed_lost: int = Field(description="The same of its confirmed events. Any at all refuses it.")

    @classmethod
    def of(cls, row: StoredCorrection) -> "PublicCorrection":
        state = "undone" if row.undone else "refused" if row.confirmed_lost else "in force"
        derived = {"state": state, "threshold": None if row.event_id else row.score}
        return cls.model_validate({name: getattr(row, name) for name in cls.model_fields.keys() - derived} | derived)


class NewThreshold(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    camera: Text
    kind: Text
    threshold: float = Field(gt=0)


@router.get("/corrections")
def list_corrections(visit: Visit, before: Id | None = None, event_id: Id | None = None) -> list[PublicCorrection]:
    """The latest 200, or those `before` a correction's id. Dismissing an event makes one."""
    rows = corrections.latest(visit.store, CORRECTIONS_PAGE, before, event_id, visit.cameras)
    return [PublicCorrection.of(row) for row in rows]


@router.get("/suggestions")
def list_suggestions(visit: Visit) -> list[Suggestion]:
    """Thresholds that would have silenced dismissed events and kept every confirmed one."""
    return [each for each in corrections.suggestions(visit.store) if visit.sees(each.camera)]


@router.post("/corrections", status_code=201)
def add_threshold(visit: Admin, wanted: NewThreshold) -> PublicCorrection:
    """Silence a camera's events of one kind that score under a threshold. 409 if it would have lost a confirmed one."""
    if wanted.camera not in cameras.known(visit.store) or wanted.kind not in visit.event_kinds:
        raise HTTPException(404, "there is no such camera or kind")
    row = corrections.set_threshold(visit.store, wanted.camera, wanted.kind, wanted.threshold, visit.account)
    if row.confirmed_lost:
        raise HTTPException(409, f"that threshold would have silenced {row.confirmed_lost} of the confirmed events")
    return PublicCorrection.of(row)


@router.delete("/corrections/{correction_id}")
def undo_correction(visit: Admin, correction_id: Id) -> PublicCorrection:
    """Undo it. The verdict that it came from stands."""
    if row := corrections.undo(visit.store, correction_id, visit.account):
        return PublicCorrection.of(row)
    raise HTTPException(404, f"there is no correction {correction_id}")
