"""The live cameras, one camera's shapes and rules, and its recording."""

from datetime import datetime, time, timedelta
from typing import Any

from fastapi import APIRouter, Response

from sitewatch.config.camera import SHAPE_GROUPS, WHOLE_PICTURE, CameraConfig, drawn_rules, kinds_placed_by
from sitewatch.evidence import recordings
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import cameras
from sitewatch.store.schema import now
from sitewatch.web.api.cameras import CameraHealth, list_cameras
from sitewatch.web.context import TheCamera, Time, Visit, Visitor
from sitewatch.web.forms import form_fields
from sitewatch.web.rendering import render

PLAYED_AT_ONCE = timedelta(minutes=1)
router = APIRouter()


@router.get("/live")
def live_page(visit: Visit) -> Response:
    return render(visit, "live", cameras=list_cameras(visit))


@router.get("/cameras/{camera_id}")
def camera_page(visit: Visit, supervisor: TheCamera) -> Response:
    site = visit.service.site
    return render(
        visit,
        "camera",
        camera=CameraHealth.of(supervisor, visit.service),
        added=supervisor.config.camera.id in site.added_cameras,
        shapes=_shapes(visit, supervisor),
        placed={shape: kinds_placed_by(shape, site.kinds) for shape in (*SHAPE_GROUPS, WHOLE_PICTURE)},
        forms={name: form_fields(kind.Params) for name, kind in site.kinds.items()},
    )


@router.get("/cameras/{camera_id}/recording")
def recording_page(visit: Visit, supervisor: TheCamera, at: Time | None = None) -> Response:
    """Plays a minute from `at`, or from where the video next resumes on that day."""
    zone = visit.service.timezone
    moment = visit.in_utc(at) if at else now() - PLAYED_AT_ONCE
    today = moment.astimezone(zone).date()
    since, until = (visit.in_utc(datetime.combine(day, time())) for day in (today, today + timedelta(1)))
    spans = recordings.spans(visit.store, supervisor.config.camera.id, since, until)
    played = next(((max(start, moment), end) for start, end in spans if end > moment + timedelta(seconds=1)), None)
    return render(
        visit,
        "recording",
        camera=CameraHealth.of(supervisor, visit.service),
        day=(since, until),
        spans=spans,
        moment=played[0] if played else moment,
        until=played and min(played[0] + PLAYED_AT_ONCE, played[1]),
    )


def _shapes(visit: Visitor, supervisor: Supervisor) -> list[dict[str, Any]]:
    """Lists the whole picture, the site file's shapes and the drawings. A drawing of a file's shape joins it."""
    site = visit.service.site
    camera = supervisor.config.camera
    written = site.camera(camera.id)
    shapes = {(WHOLE_PICTURE, "Whole picture"): _written(written, WHOLE_PICTURE, "Whole picture", ())}
    for kind, group in SHAPE_GROUPS.items():
        shapes |= {(kind, name): _written(written, kind, name, each) for name, each in getattr(written, group).items()}
    for row in cameras.drawings(visit.store, supervisor.id):
        key = row.kind, f"drawn {row.id}" if row.kind == "mask" else row.name
        shape = shapes.setdefault(key, {"kind": row.kind, "name": row.name, "from_file": False, "file_rules": []})
        shape |= {
            "id": row.id,
            "points": row.points,
            "rules": row.rules,
            "own_rules": drawn_rules(row, site.kinds, camera),
        }
    return list(shapes.values())


def _written(camera: CameraConfig, kind: str, name: str, points: object) -> dict[str, Any]:
    def shape_of(rule: Any) -> tuple[str, str]:
        line = getattr(rule, "line", None)
        return ("line", line) if line else ("zone", rule.zone) if rule.zone else (WHOLE_PICTURE, "Whole picture")

    rules = [rule for rule in camera.rules if shape_of(rule) == (kind, name)]
    about = {"kind": kind, "name": name, "from_file": kind != WHOLE_PICTURE, "file_rules": rules}
    return about | {"id": None, "points": points, "rules": [], "own_rules": []}
