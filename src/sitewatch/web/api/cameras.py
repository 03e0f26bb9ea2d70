"""Live cameras: their health and their pictures."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from sitewatch.evidence.late_masks import masked_jpeg, masks_missing_from
from sitewatch.service.messages import Degradation, State
from sitewatch.service.service import Service
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import log, pauses
from sitewatch.store.schema import now
from sitewatch.web.context import Admin, TheCamera, Visit

router = APIRouter(prefix="/api/cameras", tags=["Cameras"])


class CameraHealth(BaseModel):
    id: int
    name: str = Field(description="Its key in the site file.")
    title: str
    state: State = Field(description="`blind` is covered or frozen. A `crashed` worker is started again.")
    detail: str
    degraded: list[Degradation] = Field(description="Why its rules cannot all work, though it can see.")
    condition: str = Field(description="Its `state`, or `degraded`, as the page shows it.")
    armed: bool
    snoozed: bool
    people: int
    fps: float = Field(description="Analysed frames a second, over the last ten.")
    lag: float | None = Field(description="The worst of those frames, in seconds.")
    pid: int | None = Field(description="Its worker's process.")
    node: str | None = Field(description="On a cluster, the machine of that process.")

    @classmethod
    def of(cls, supervisor: Supervisor, service: Service) -> "CameraHealth":
        camera = supervisor.config.camera
        handle = supervisor.handle
        fps, lag = supervisor.rate_and_lag()
        return cls(
            id=supervisor.id,
            name=camera.id,
            title=camera.title or camera.id,
            state=supervisor.status.state,
            detail=supervisor.status.detail,
            degraded=list(supervisor.degraded),
            condition=supervisor.condition,
            armed=not pauses.covering(service.pauses, camera.id, "disarmed"),
            snoozed=bool(pauses.covering(service.pauses, camera.id, "snoozed")),
            people=supervisor.status.people,
            fps=fps,
            lag=lag,
            pid=handle.pid if handle else None,
            node=handle.node if handle else None,
        )


@router.get("")
def list_cameras(visit: Visit) -> list[CameraHealth]:
    return [CameraHealth.of(supervisor, visit.service) for supervisor in visit.supervisors]


@router.get("/{camera_id}/picture", response_class=FileResponse)
def get_live_picture(visit: Visit, supervisor: TheCamera) -> Response:
    """A JPEG of the latest analysed frame, with overlays. There is none while the camera is offline."""
    if not (picture := supervisor.picture()):
        raise HTTPException(503, "the camera has no picture just now")
    camera = supervisor.config.camera.id
    visit.viewed(detail=f"live: {camera}", camera=camera)
    return Response(masked_jpeg(picture, masks_missing_from(visit.store, camera, now())), media_type="image/jpeg")


@router.get("/{camera_id}/placement")
def get_placement(supervisor: TheCamera) -> list[list[float | None]]:
    """For each cell of the picture, row by row, the share of those who stood there who were large enough to judge.

    It is null where nobody has stood since the camera started, and is kept up while its picture is being asked for.
    """
    return [list(row) for row in supervisor.placement]


@router.post("/{camera_id}/view", status_code=204)
def accept_view(visit: Admin, supervisor: TheCamera) -> None:
    """Take the present view as right, after the camera has moved."""
    supervisor.accept_view()
    camera = supervisor.config.camera.id
    log.write(visit.store, visit.account, "camera", detail=f"accepted the view of {camera}", camera=camera)
