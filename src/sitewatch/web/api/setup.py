"""Adding, trying, changing and removing cameras, and the whole site as a file."""

import base64
import json
import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, ConfigDict, Field, SecretStr

from sitewatch.config.camera import WHOLE_PICTURE, CameraEntry, configure_camera
from sitewatch.config.export import as_site_file
from sitewatch.core.settings import validated
from sitewatch.service.supervisor import Supervisor
from sitewatch.service.trials import Trial, try_camera
from sitewatch.store import cameras, log, pauses
from sitewatch.video.source import find_sources
from sitewatch.video.urls import without_secrets
from sitewatch.web.api.cameras import CameraHealth
from sitewatch.web.context import Admin, Name, TheCamera, Visitor

STREAMS = ("source", "detect_source")
_STREAM_OR_WEBCAM = re.compile(r"(rtsps?|rtmps?|https?|srt)://[^\s/\x00][^\s\x00]*|/dev/video\d+", re.IGNORECASE)
"""The page cannot name a file, since whoever runs a site need not be trusted with the machine."""
router = APIRouter(prefix="/api", tags=["Set-up"])
Address = Annotated[SecretStr, Field(max_length=2000)]


class CameraForm(BaseModel):
    """Its keys are those of the site file. In a change, an address that is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    title: Name
    source: Address | None = None
    detect_source: Address | None = Field(None, description="An empty one removes it.")
    user: str = Field("", max_length=200, description="With `password`, it goes into the addresses that are given.")
    password: SecretStr = Field(SecretStr(""), max_length=200)
    fps: float | None = None
    rotate: int | None = None
    aspect: str | float | None = None
    record: dict[str, Any] | None = None
    clip: dict[str, Any] | None = None

    def settings(self, visit: Visitor, before: dict[str, Any]) -> dict[str, Any]:
        values = {name: before.get(name) for name in STREAMS} | self.model_dump(exclude={*STREAMS, "user", "password"})
        for name in STREAMS:
            if (given := getattr(self, name)) is not None:
                values[name] = self._with_login(name, given.get_secret_value().strip())
        if not values["source"]:
            raise HTTPException(422, "source: it is missing")
        if (self.user or self.password) and not (self.source or self.detect_source):
            raise HTTPException(422, "source: give the address again with a new user name or password")
        entry = validated(CameraEntry, values, self.title, {"kinds": visit.service.site.kinds})
        return entry.model_dump(mode="json", exclude_defaults=True)

    def _with_login(self, name: str, address: str) -> str | None:
        if not address:
            return None
        if not _STREAM_OR_WEBCAM.fullmatch(address):
            raise HTTPException(422, f"{name}: give a stream's address, such as rtsp://192.168.1.20/stream")
        scheme, separator, rest = address.partition("://")
        if separator and (self.user or self.password):
            if "@" in rest.partition("/")[0]:
                raise HTTPException(422, f"{name}: it has a user name in it already")
            address = (
                f"{scheme}://{quote(self.user, safe='')}:{quote(self.password.get_secret_value(), safe='')}@{rest}"
            )
        find_sources(address)  # It refuses a password that would be misread.
        return address


class TrialResult(BaseModel):
    stream: str = Field(description="`source` or `detect_source`.")
    works: bool
    outcome: str = Field(description="Its size, codec and rate, or why it gives no picture.")
    picture: str | None = Field(description="A JPEG, as a data URL.")

    @classmethod
    def of(cls, stream: str, trial: Trial) -> "TrialResult":
        picture = trial.picture and f"data:image/jpeg;base64,{base64.b64encode(trial.picture).decode()}"
        return cls(stream=stream, works=not trial.fault, outcome=str(trial), picture=picture or None)


def without_passwords(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {name: without_secrets(settings[name]) for name in STREAMS if settings.get(name)}


@router.post("/camera-trials")
def try_new_camera(visit: Admin, form: CameraForm) -> list[TrialResult]:
    """Try a camera's addresses without saving them."""
    return _tried(visit, form.settings(visit, {}), None)


@router.post("/cameras/{camera_id}/trial")
def try_changed_camera(visit: Admin, supervisor: TheCamera, form: CameraForm) -> list[TrialResult]:
    """Try a change without saving it."""
    return _tried(visit, form.settings(visit, settings_of(visit, supervisor)), supervisor)


@router.post("/cameras", status_code=201)
def add_camera(visit: Admin, form: CameraForm) -> CameraHealth:
    """It is watched at once, with the default rules. Its title becomes its name, which never changes."""
    service = visit.service
    with service.editing:
        settings = form.settings(visit, {})
        taken = {text.casefold() for name in service.site.file.cameras for text in (name, service.site.title_of(name))}
        if (name := form.title).casefold() in taken:
            raise HTTPException(409, f"title: another camera is called {name}")
        row = cameras.known(visit.store, adding=[name])[name]
        if not any(each.kind == WHOLE_PICTURE for each in cameras.drawings(visit.store, row.id)):
            defaults = configure_camera(name, CameraEntry(), service.site.kinds).rules
            rules = [{"kind": rule.kind} for rule in defaults]
            cameras.draw(visit.store, row.id, WHOLE_PICTURE, "Whole picture", [], rules)
        _save(visit, name, {}, settings)
        return CameraHealth.of(service.supervisors[row.id], service)


@router.put("/cameras/{camera_id}")
def change_camera(visit: Admin, supervisor: TheCamera, form: CameraForm) -> CameraHealth:
    """Only a camera that was added on the page can be changed here."""
    with visit.service.editing:
        before = settings_of(visit, supervisor)
        _save(visit, supervisor.config.camera.id, before, form.settings(visit, before))
        return CameraHealth.of(visit.service.supervisors[supervisor.id], visit.service)


@router.delete("/cameras/{camera_id}", status_code=204)
def remove_camera(visit: Admin, supervisor: TheCamera) -> None:
    """Its events stay until retention takes them."""
    with visit.service.editing:
        before = settings_of(visit, supervisor)
        name = supervisor.config.camera.id
        visit.service.announce(name, f"{visit.account} removed this camera")
        pauses.end(visit.store, name, "disarmed")
        pauses.end(visit.store, name, "snoozed")
        _save(visit, name, before, {})


@router.get("/site-file", response_class=PlainTextResponse)
def get_site_file(visit: Admin) -> Response:
    """All the settings as a site file. Addresses that may hold a secret are replaced by environment variables."""
    service = visit.service
    site = service.site
    rows = cameras.known(visit.store)
    configs = [service.camera(name, rows[name].id) if name in rows else site.camera(name) for name in site.file.cameras]
    log.write(visit.store, visit.account, "export", detail="the site file")
    headers = {"Content-Disposition": 'attachment; filename="site.yaml"'}
    return Response(as_site_file(site, configs), headers=headers, media_type="application/yaml")


def settings_of(visit: Visitor, supervisor: Supervisor) -> dict[str, Any]:
    if (name := supervisor.config.camera.id) not in visit.service.site.added_cameras:
        raise HTTPException(409, "this camera comes from the site file, so change it there")
    return cameras.known(visit.store)[name].settings or {}


def _save(visit: Visitor, name: str, before: dict[str, Any], after: dict[str, Any]) -> None:
    cameras.save_settings(visit.store, name, after)
    old, new = (json.dumps(without_passwords(each), ensure_ascii=False) if each else "" for each in (before, after))
    done = "changed" if before and after else "added" if after else "removed"
    log.write(visit.store, visit.account, "camera", None, f"{done} {name}", name, old, new)
    visit.service.reload()


def _tried(visit: Visitor, settings: dict[str, Any], supervisor: Supervisor | None) -> list[TrialResult]:
    service = visit.service
    masks = supervisor.config.camera.masks if supervisor else {}
    camera = configure_camera("trial", CameraEntry(**settings, masks=masks), service.site.kinds)
    log.write(visit.store, visit.account, "camera", detail=f"tried {without_secrets(settings['source'])}")
    sources = {name: find_sources(settings[name])[0] for name in STREAMS if settings.get(name)}
    return [TrialResult.of(name, try_camera(service.with_certificates(each), camera)) for name, each in sources.items()]
