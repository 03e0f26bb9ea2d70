"""What a site file may say."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, HttpUrl, PositiveFloat, field_validator

from sitewatch.config.camera import CameraEntry
from sitewatch.core.settings import Settings
from sitewatch.events.service_kinds import ENDS, HEALTH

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
    ends: bool = False
    """Whether it is also told when an event ends, and so when a camera recovers."""
    report: bool = False
    """Whether it gets the weekly report."""
    discovery: bool = True
    """On MQTT, whether the cameras announce themselves to Home Assistant."""
    arming: bool = False
    """On MQTT, whether anyone who can publish to the broker may arm and disarm the cameras."""

    @property
    def queue(self) -> str:
        """Where its notifications wait. Without a name it is known by its URL, since its place in a list may change."""
        return self.name or f"url-{hashlib.sha256(self.url.encode()).hexdigest()[:16]}"

    def wants(self, camera: str | None, kind: str) -> bool:
        """Says whether it is told of such an event. One with no camera concerns every receiver."""
        listed = not self.kinds or kind in self.kinds or (kind == HEALTH and "camera" in self.kinds)
        return listed and (not camera or self.covers(camera))

    def covers(self, camera: str) -> bool:
        return not self.cameras or camera in self.cameras

    @property
    def ends_queue(self) -> str:
        """Where the notifications of events' ends wait."""
        return f"{self.queue}{ENDS}"


def queues_for(receivers: Iterable[Receiver], camera: str | None, kind: str, lasts: bool = True) -> list[str]:
    """Names the queues of those who are told of such an event. Only one that `lasts` has an end to tell of."""
    wanting = [receiver for receiver in receivers if receiver.wants(camera, kind)]
    return [each.queue for each in wanting] + [each.ends_queue for each in wanting if each.ends and lasts]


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

    cameras: dict[str, CameraEntry] = Field(default_factory=dict)
    """`serve` needs none, since cameras can be added on the page."""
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
