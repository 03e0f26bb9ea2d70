"""What a site file may say."""

import hashlib
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, HttpUrl, PositiveFloat, field_validator

from sitewatch.config.camera import CameraEntry
from sitewatch.core.settings import Settings

SITE_VERSION = 1


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class ModelPaths(Settings):
    """The files to use in place of the shipped models."""

    people: Path | None = None
    behaviours: Path | None = None


class Receiver(Settings):
    url: str = Field(repr=False)
    """An Apprise URL, or `mqtt://`."""
    name: str | None = None
    kinds: Names = ()
    cameras: Names = ()
    """It is told only of these kinds and cameras, if any are listed."""

    @property
    def queue(self) -> str:
        """Where its notifications wait. Without a name it is known by its URL, since its place in a list may change."""
        return self.name or f"url-{hashlib.sha256(self.url.encode()).hexdigest()[:16]}"

    def wants(self, camera: str | None, kind: str) -> bool:
        """Says whether it is told of such an event. One with no camera concerns every receiver."""
        return kind in (self.kinds or [kind]) and (camera is None or camera in (self.cameras or [camera]))


class Retention(Settings):
    days: float = Field(default=30, gt=0, le=36500)
    gigabytes: PositiveFloat = 20
    log_days: float = Field(default=365, gt=0, le=36500)


class SiteHeader(Settings):
    """The keys that can be read before the behaviour model, which decides what rules there can be."""

    model_config = ConfigDict(extra="ignore")

    version: int = SITE_VERSION
    models: ModelPaths = ModelPaths()
    database: str | None = Field(default=None, repr=False)
    timezone: ZoneInfo | None = None
    """The time zone of the rules' schedules, of recorders and of the review page. By default it is the machine's."""

    @field_validator("version")
    @classmethod
    def _not_newer(cls, version: int) -> int:
        if version > SITE_VERSION:
            raise ValueError("this file is for a newer Sitewatch; upgrade")
        return version


class SiteFile(SiteHeader):
    model_config = ConfigDict(extra="forbid")

    cameras: dict[str, CameraEntry] = Field(min_length=1)
    url: HttpUrl | None = None
    """Where people reach the review page, for the links in notifications."""
    notify: Annotated[
        tuple[Annotated[Receiver, BeforeValidator(lambda v: {"url": v} if isinstance(v, str) else v)], ...],
        BeforeValidator(_listed),
    ] = ()
    retention: Retention = Retention()

    @field_validator("url")
    @classmethod
    def _only_a_host(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.path not in (None, "/") or url.query or url.username):
            raise ValueError("give only the scheme, host and port; the page cannot live under a path")
        return url
