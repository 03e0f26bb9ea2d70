"""Live cameras: their health, their pictures, and what is drawn on them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationInfo, field_validator

from sitewatch.config.camera import WrittenRules, configure_camera
from sitewatch.core.settings import validated
from sitewatch.core.shapes import Points, Polygon, Segment
from sitewatch.events.kind import Kinds
from sitewatch.events.kinds import parse_rule
from sitewatch.evidence.late_masks import masked_jpeg, masks_missing_from
from sitewatch.files.atomic import free_name
from sitewatch.service.messages import State
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import cameras, log
from sitewatch.store.schema import Drawing, now
from sitewatch.web.context import Id, TheCamera, Visit

router = APIRouter(prefix="/api/cameras", tags=["Cameras"])


class CameraHealth(BaseModel):
    id: int
    name: str = Field(description="Its key in the site file.")
    title: str
    state: State = Field(description="`blind` is covered or frozen. A `crashed` worker is started again.")
    detail: str
    people: int
    fps: float = Field(description="Analysed frames a second, over the last ten.")
    lag: float | None = Field(description="The worst of those frames, in seconds.")
    pid: int | None = Field(description="Its worker's process.")
    node: str | None = Field(description="On a cluster, the machine of that process.")

    @classmethod
    def of(cls, supervisor: Supervisor) -> "CameraHealth":
        camera = supervisor.config.camera
        handle = supervisor.handle
        fps, lag = supervisor.rate_and_lag()
        return cls(
            id=supervisor.id,
            name=camera.id,
            title=camera.title or camera.id,
            state=supervisor.status.state,
            detail=supervisor.status.detail,
            people=supervisor.status.people,
            fps=fps,
            lag=lag,
            pid=handle.pid if handle else None,
            node=handle.node if handle else None,
        )


class NewDrawing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["zone", "line", "ignore", "mask"]
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=r"^\P{Cc}*$")]
    points: Points = Field(description="Fractions of the picture: two for a line, and otherwise three or more.")
    rules: list[dict[str, Any]] = Field(
        [], max_length=50, description="Rules as in the site file, without `zone` or `line`. See /api/kinds."
    )

    @field_validator("points")
    @classmethod
    def _make_its_shape(cls, points: Points, info: ValidationInfo) -> Points:
        return TypeAdapter(Segment if info.data.get("kind") == "line" else Polygon).validate_python(points)


class SavedDrawing(NewDrawing):
    id: int

    @classmethod
    def of(cls, row: Drawing, kinds: Kinds) -> "SavedDrawing":
        """Spells out the defaults of each rule whose kind is in use."""
        rules = [
            parse_rule(rule, kinds).model_dump(mode="json") if rule["kind"] in kinds else rule for rule in row.rules
        ]
        return cls.model_validate(
            {"id": row.id, "kind": row.kind, "name": row.name, "points": row.points, "rules": rules}
        )


class _Rules(BaseModel):
    rules: WrittenRules


@router.get("")
def list_cameras(visit: Visit) -> list[CameraHealth]:
    return [CameraHealth.of(supervisor) for supervisor in visit.service.supervisors.values()]


@router.get("/{camera_id}/picture", response_class=FileResponse)
def get_live_picture(visit: Visit, supervisor: TheCamera) -> Response:
    """A JPEG of the latest analysed frame, with overlays. There is none while the camera is offline."""
    if not (picture := supervisor.picture()):
        raise HTTPException(503, "the camera has no picture just now")
    camera = supervisor.config.camera.id
    log.viewed(visit.store, visit.account, detail=f"live: {camera}")
    return Response(masked_jpeg(picture, masks_missing_from(visit.store, camera, now())), media_type="image/jpeg")


@router.get("/{camera_id}/drawings")
def list_drawings(visit: Visit, supervisor: TheCamera) -> list[SavedDrawing]:
    return [SavedDrawing.of(each, visit.service.site.kinds) for each in cameras.drawings(visit.store, supervisor.id)]


@router.post("/{camera_id}/drawings", status_code=201)
def draw(visit: Visit, supervisor: TheCamera, drawing: NewDrawing) -> SavedDrawing:
    """It takes effect at once, and replaces an earlier drawing of that kind and name.

    A mask replaces nothing, since that would lift one. If its name is taken, it gets a number.
    """
    site = visit.service.site
    rules = validated(_Rules, {"rules": drawing.rules}, drawing.name, {"kinds": site.kinds}).rules
    for rule in rules:
        if site.kinds[rule.kind].drawn_as != drawing.kind or getattr(rule, drawing.kind):
            raise HTTPException(422, f"a {drawing.kind} cannot have this rule of kind '{rule.kind}'")
    values = [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]
    earlier = cameras.drawings(visit.store, supervisor.id)
    masks = {each.name.casefold() for each in earlier if each.kind == "mask"}
    name = free_name(drawing.name, masks) if drawing.kind == "mask" else drawing.name
    row = Drawing(id=0, kind=drawing.kind, name=name, points=list(drawing.points), rules=values)
    kept = [each for each in earlier if (each.kind, each.name) != (row.kind, row.name)]
    try:
        configure_camera(drawing.name, site.file.cameras[supervisor.config.camera.id], site.kinds, None, [*kept, row])
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    saved = cameras.draw(visit.store, supervisor.id, row.kind, row.name, row.points, row.rules)
    visit.service.apply_drawings(supervisor)
    log.write(visit.store, visit.account, "draw", detail=f"{saved.kind} {saved.name} on {supervisor.config.camera.id}")
    return SavedDrawing.of(saved, site.kinds)


@router.delete("/{camera_id}/drawings/{drawing_id}", status_code=204)
def erase(visit: Visit, supervisor: TheCamera, drawing_id: Annotated[Id, Path()]) -> None:
    if not (erased := cameras.erase(visit.store, supervisor.id, drawing_id)):
        raise HTTPException(404, f"this camera has no drawing {drawing_id}")
    visit.service.apply_drawings(supervisor)
    log.write(
        visit.store, visit.account, "erase", detail=f"{erased.kind} {erased.name} on {supervisor.config.camera.id}"
    )
