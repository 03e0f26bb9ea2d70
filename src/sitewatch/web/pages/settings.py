"""The admin's screens: cameras, receivers and accounts."""

from fastapi import APIRouter, Response

from sitewatch.config.camera import CameraEntry
from sitewatch.events import service_kinds
from sitewatch.store import accounts, cameras
from sitewatch.web.api.cameras import list_cameras
from sitewatch.web.api.receivers import list_receivers
from sitewatch.web.api.setup import settings_of, without_passwords
from sitewatch.web.context import Admin, TheCamera
from sitewatch.web.rendering import render

router = APIRouter()


@router.get("/settings")
def settings_page(visit: Admin) -> Response:
    site = visit.service.site
    kinds = [kind for kind in visit.event_kinds if kind != service_kinds.RECORDING]
    return render(
        visit, "settings", site=site, cameras=list_cameras(visit), receivers=list_receivers(visit), kinds=kinds
    )


@router.get("/settings/camera")
def new_camera_page(visit: Admin) -> Response:
    return render(visit, "connection", camera_id=None, entry=CameraEntry())


@router.get("/settings/camera/{camera_id}")
def change_camera_page(visit: Admin, supervisor: TheCamera) -> Response:
    entry = CameraEntry(**without_passwords(settings_of(visit, supervisor)))
    return render(visit, "connection", camera_id=supervisor.id, entry=entry)


@router.get("/accounts")
def accounts_page(visit: Admin) -> Response:
    names = sorted({*cameras.known(visit.store), *visit.service.site.file.cameras})
    return render(visit, "accounts", accounts=accounts.listed(visit.store), cameras=names)
