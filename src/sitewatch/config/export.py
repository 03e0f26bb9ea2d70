"""Writes a site's settings, those from the page too, as one site file that holds no secret."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from sitewatch.config.camera import CameraConfig
from sitewatch.config.site import Site
from sitewatch.config.site_file import SITE_VERSION
from sitewatch.files.atomic import free_name
from sitewatch.video.urls import SCHEME, without_secrets

_VARIABLE = r"\$\{\w+\}"
_LOGIN_IN_VARIABLES = re.compile(rf"(?<=://)(?:[^/:@]*:)?{_VARIABLE}@")


def as_site_file(site: Site, cameras: Iterable[CameraConfig]) -> str:
    """An address that may hold a secret becomes an environment variable, and the first lines list those."""
    variables: list[str] = []
    taken: set[str] = set()

    def hidden(address: str, *words: str) -> str:
        if re.fullmatch(_VARIABLE, address):
            return address
        name = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(words)).strip("_")
        variables.append(free_name(name, taken).replace("-", "_").upper())
        return f"${{{variables[-1]}}}"

    values = site.file.model_dump(mode="json", exclude_defaults=True, exclude={"cameras", "notify"})
    if site.file.database:
        values["database"] = hidden(site.file.database, "database")
    values["cameras"] = {}
    for camera in cameras:
        entry = values["cameras"][camera.id] = _entry(site, camera)
        for which in (key for key in ("source", "detect_source") if key in entry):
            bare = _LOGIN_IN_VARIABLES.sub("", entry[which]).strip()
            if SCHEME.match(bare) and without_secrets(bare) != bare:
                entry[which] = hidden(entry[which], camera.id, which)
    values["notify"] = [
        receiver.model_dump(mode="json", exclude_defaults=True) | {"url": hidden(receiver.url, name, "url")}
        for name, receiver in zip(site.receivers(), site.file.notify, strict=True)
    ]
    heading = "# Set these environment variables to the whole addresses:\n" * bool(variables)
    heading += "".join(f"#   {name}\n" for name in variables)
    values = {"version": SITE_VERSION} | values
    return heading + yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def _entry(site: Site, camera: CameraConfig) -> dict[str, Any]:
    entry = camera.model_dump(mode="json", exclude_defaults=True, exclude={"id", "timezone", "rules", "motion"})
    if motion := site.file.cameras[camera.id].motion:
        entry["motion"] = str(motion)
    if site.is_demo and camera.id not in site.added_cameras:
        entry["source"] = site.address_of(camera.id)
    return entry | {"rules": [rule.model_dump(mode="json", exclude_defaults=True) for rule in camera.rules]}
