"""Live cameras: their health, their pictures, and what is drawn on them."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Path, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from sitewatch.rules.camera import Camera, Polygon, Rule
from sitewatch.service.keeper import Keeper
from sitewatch.service.plan import State
from sitewatch.store import cameras, log
from sitewatch.web.context import Id, TheCamera, Visit

router = APIRouter(prefix="/api/cameras", tags=["Cameras"])


class CameraHealth(BaseModel):
    id: int
    name: str
    state: State = Field(description="`blind` is covered or frozen. A `crashed` worker is started again.")
    detail: str
    people: int
    fps: float = Field(description="Analysed frames a second, over the last ten.")
    lag: float | None = Field(description="The worst of those frames, in seconds.")
    pid: int | None = Field(description="Its worker's process.")
    node: str | None = Field(description="On a cluster, the machine of that process.")

    @classmethod
    def of(cls, keeper: Keeper) -> "CameraHealth":
        status, link, (fps, lag) = keeper.status, keeper.link, keeper.rate_and_lag()
        seen = {"state": status.state, "detail": status.detail, "people": status.people}
        place = {"pid": link and link.pid, "node": link and link.node}
        return cls.model_validate(seen | place | {"id": keeper.id, "name": keeper.plan.name, "fps": fps, "lag": lag})


class NewDrawing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["zone", "mask"]
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^\P{Cc}*$")]
    points: Polygon = Field(description="Fractions of the picture.")
    rules: list[Rule] = Field([], max_length=50, description="For a zone: rules as in the site file, without `zone`.")


class SavedDrawing(NewDrawing):
    model_config = ConfigDict(from_attributes=True)

    id: int


@router.get("")
def list_cameras(visit: Visit) -> list[CameraHealth]:
    return [CameraHealth.of(keeper) for keeper in visit.station.keepers.values()]


@router.get("/{camera_id}/picture", response_class=FileResponse)
def get_live_picture(visit: Visit, keeper: TheCamera) -> Response:
    """A JPEG of the latest analysed frame, with overlays. There is none while the camera is offline."""
    if not (picture := keeper.picture()):
        raise HTTPException(503, "the camera has no picture just now")
    log.viewed(visit.store, visit.account, detail=f"live: {keeper.plan.name}")
    return Response(picture, media_type="image/jpeg")


@router.get("/{camera_id}/drawings")
def list_drawings(visit: Visit, keeper: TheCamera) -> list[SavedDrawing]:
    return [SavedDrawing.model_validate(each) for each in cameras.drawings(visit.store, keeper.id)]


@router.post("/{camera_id}/drawings", status_code=201)
def draw(visit: Visit, keeper: TheCamera, drawing: NewDrawing) -> SavedDrawing:
    """It takes effect at once, and replaces an earlier drawing of that kind and name."""
    if any(rule.zone or rule.kind == "camera" or drawing.kind == "mask" for rule in drawing.rules):
        raise HTTPException(422, "only a zone has rules, and they concern that zone")
    Camera(zones={drawing.name: drawing.points}, rules=tuple(drawing.rules)).rules_in_force(
        visit.station.settings.behaviours
    )
    rules = [rule.model_dump(mode="json", exclude_defaults=True) for rule in drawing.rules]
    saved = cameras.draw(visit.store, keeper.id, drawing.kind, drawing.name, list(drawing.points), rules)
    visit.station.redraw(keeper)
    log.write(visit.store, visit.account, "draw", detail=f"{saved.kind} {saved.name} on {keeper.plan.name}")
    return SavedDrawing.model_validate(saved)


@router.delete("/{camera_id}/drawings/{drawing_id}", status_code=204)
def erase(visit: Visit, keeper: TheCamera, drawing_id: Annotated[Id, Path()]) -> None:
    if not (erased := cameras.erase(visit.store, keeper.id, drawing_id)):
        raise HTTPException(404, f"this camera has no drawing {drawing_id}")
    visit.station.redraw(keeper)
    log.write(visit.store, visit.account, "erase", detail=f"{erased.kind} {erased.name} on {keeper.plan.name}")
