"""What is drawn on a camera, and the rules that go with it."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationInfo, field_validator

from sitewatch.config.camera import SHAPE_GROUPS, WHOLE_PICTURE, WrittenRules, kinds_placed_by
from sitewatch.core.errors import SettingsError
from sitewatch.core.settings import validated
from sitewatch.core.shapes import Points, Polygon, Segment
from sitewatch.events.kind import Kinds
from sitewatch.events.kinds import parse_rule
from sitewatch.events.kinds.phrase import PhraseRule
from sitewatch.events.rule import Rule
from sitewatch.files.atomic import free_name
from sitewatch.inference.phrases import spelled_out
from sitewatch.inference.text_encoder_files import TextEncoderMissing
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import cameras, log
from sitewatch.store.schema import Drawing
from sitewatch.web.context import Admin, Id, Name, TheCamera, Visit, Visitor

ANNOUNCED = {"mask": "privacy mask", "ignore": "ignore area"}
"""These can blind a camera, so receivers hear of them."""
router = APIRouter(prefix="/api/cameras", tags=["Drawings"])
DrawingId = Annotated[Id, Path()]


class NewDrawing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["zone", "line", "ignore", "mask", "picture"] = Field(
        description="A `picture` has no points, and holds rules for the whole picture."
    )
    name: Name
    points: list[tuple[float, float]] = Field(
        description="Fractions of the picture: two for a line, and otherwise three or more."
    )
    rules: list[dict[str, Any]] = Field(
        [], max_length=50, description="Rules as in the site file, without `zone` or `line`. See /api/kinds."
    )

    @field_validator("points")
    @classmethod
    def _make_its_shape(cls, points: Points, info: ValidationInfo) -> list[Any]:
        if (kind := info.data.get("kind")) == WHOLE_PICTURE:
            return []
        return list(TypeAdapter(Segment if kind == "line" else Polygon).validate_python(points))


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


@router.get("/{camera_id}/drawings")
def list_drawings(visit: Visit, supervisor: TheCamera) -> list[SavedDrawing]:
    return [SavedDrawing.of(each, visit.service.site.kinds) for each in cameras.drawings(visit.store, supervisor.id)]


@router.post("/{camera_id}/drawings", status_code=201)
def draw(visit: Admin, supervisor: TheCamera, drawing: NewDrawing) -> SavedDrawing:
    """It takes effect at once, and replaces an earlier drawing of that kind and name.

    A mask replaces nothing, since that would lift one. If its name is taken, it gets a number.
    """
    _await_text_encoder(visit, supervisor, drawing)
    with visit.service.editing:
        earlier = cameras.drawings(visit.store, supervisor.id)
        if drawing.kind == "mask":
            drawing.name = free_name(drawing.name, {each.name.casefold() for each in earlier if each.kind == "mask"})
        replaced = next((each for each in earlier if (each.kind, each.name) == (drawing.kind, drawing.name)), None)
        row = _checked(visit, supervisor, drawing, [each for each in earlier if each is not replaced])
        saved = cameras.draw(visit.store, supervisor.id, row.kind, row.name, row.points, row.rules)
        _apply(visit, supervisor, replaced, saved)
    return SavedDrawing.of(saved, visit.service.site.kinds)


@router.put("/{camera_id}/drawings/{drawing_id}")
def redraw(visit: Admin, supervisor: TheCamera, drawing_id: DrawingId, drawing: NewDrawing) -> SavedDrawing:
    """Change a drawing's name, points or rules."""
    _await_text_encoder(visit, supervisor, drawing)
    with visit.service.editing:
        others = {each.id: each for each in cameras.drawings(visit.store, supervisor.id)}
        if not (before := others.pop(drawing_id, None)) or before.kind != drawing.kind:
            raise HTTPException(404, f"this camera has no {drawing.kind} {drawing_id}")
        if any((each.kind, each.name) == (drawing.kind, drawing.name) for each in others.values()):
            raise HTTPException(409, f"another {drawing.kind} is called {drawing.name}")
        row = _checked(visit, supervisor, drawing, list(others.values()))
        row.id = drawing_id
        cameras.redraw(visit.store, row)
        _apply(visit, supervisor, before, row)
    return SavedDrawing.of(row, visit.service.site.kinds)


@router.delete("/{camera_id}/drawings/{drawing_id}", status_code=204)
def erase(visit: Admin, supervisor: TheCamera, drawing_id: DrawingId) -> None:
    with visit.service.editing:
        if not (erased := cameras.erase(visit.store, supervisor.id, drawing_id)):
            raise HTTPException(404, f"this camera has no drawing {drawing_id}")
        _apply(visit, supervisor, erased, None)


def _await_text_encoder(visit: Visitor, supervisor: Supervisor, drawing: NewDrawing) -> None:
    """New words may need a download, which must hold up neither this request nor other changes of settings."""
    phrases = (rule for rule in _rules_of(visit, drawing) if isinstance(rule, PhraseRule))
    sentences = spelled_out(each for rule in phrases for each in (rule.text, *rule.unlike))
    if not supervisor.config.camera.sentence_vectors.keys() >= set(sentences):
        with suppress(TextEncoderMissing, SettingsError):  # The store may have kept these words for another camera.
            visit.service.text_encoder.require()


def _rules_of(visit: Visitor, drawing: NewDrawing) -> tuple[Rule, ...]:
    return validated(_Rules, {"rules": drawing.rules}, drawing.name, {"kinds": visit.service.site.kinds}).rules


def _checked(visit: Visitor, supervisor: Supervisor, drawing: NewDrawing, others: list[Drawing]) -> Drawing:
    """Gives it as a row, if the camera can run with it."""
    site = visit.service.site
    rules = _rules_of(visit, drawing)
    for rule in rules:
        if rule.kind not in kinds_placed_by(drawing.kind, site.kinds) or rule.zone or getattr(rule, "line", None):
            raise HTTPException(422, f"a {drawing.kind} cannot have this rule of kind '{rule.kind}'")
    values = [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]
    row = Drawing(id=0, kind=drawing.kind, name=drawing.name, points=drawing.points, rules=values)
    try:
        site.configured(supervisor.config.camera.id, [*others, row], live=True)
    except ValueError as error:
        raise HTTPException(422, str(error)) from None
    return row


def _apply(visit: Visitor, supervisor: Supervisor, before: Drawing | None, after: Drawing | None) -> None:
    """Puts a change into force, logs it with its old and new values, and announces one that hides something."""
    service = visit.service
    service.reload()
    camera = supervisor.config.camera.id
    drawing = after or before
    assert drawing
    # Where there is no drawing, the site file's shape of that name is in force.
    group = SHAPE_GROUPS.get(drawing.kind) if drawing.kind != "mask" else None
    written = group and getattr(service.site.file.cameras[camera], group).get(drawing.name)
    old, new = (
        json.dumps({"name": each.name, "points": each.points, "rules": each.rules}, ensure_ascii=False)
        if each
        else f"the site file's {json.dumps(written)}" * bool(written)
        for each in (before, after)
    )
    detail = f"{drawing.kind} {drawing.name} on {camera}"
    log.write(visit.store, visit.account, "draw" if after else "erase", None, detail, camera, old, new)
    if after and after.kind in ANNOUNCED and old != new:
        service.announce(
            camera, f"{visit.account} {'changed' if old else 'drew'} the {ANNOUNCED[after.kind]} {after.name}"
        )
