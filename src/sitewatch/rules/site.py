"""The site file: cameras, their zones, and their rules."""

from collections.abc import Collection
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from sitewatch.core.boxes import Size
from sitewatch.core.errors import SettingsError
from sitewatch.core.settings import Settings
from sitewatch.rules.hours import minute_ranges

SITE_VERSION = 1
ZONE_KINDS = ("zone", "loiter")
Fraction = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Fraction, Fraction], ...], Field(min_length=3)]


def in_pixels(polygon: Polygon, size: Size) -> np.ndarray:
    return np.array(polygon, np.float32) * np.array(size, np.float32)


def contains(polygon: Polygon, size: Size, point: tuple[float, float]) -> bool:
    """A point beyond the picture, as the feet of someone at its edge may be, counts as just inside the edge."""
    x, y = np.clip(point, 0.5, np.subtract(size, 0.5)).tolist()
    return cv2.pointPolygonTest(in_pixels(polygon, size), (x, y), False) >= 0


class Rule(Settings):
    kind: str
    zone: str | None = None
    seconds: NonNegativeFloat | None = None
    """How long it must last. Each kind has its own default."""
    hours: str | None = None

    @field_validator("kind")
    @classmethod
    def _lower_case(cls, kind: str) -> str:
        return kind.strip().lower()

    @field_validator("hours")
    @classmethod
    def _hours_are_readable(cls, hours: str | None) -> str | None:
        if hours is not None:
            minute_ranges(hours)
        return hours


class Camera(Settings):
    source: str | None = Field(default=None, repr=False)
    zones: dict[str, Polygon] = Field(default_factory=dict)
    rules: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _zones_are_usable(self) -> Self:
        for name, polygon in self.zones.items():
            if cv2.contourArea(cv2.convexHull(in_pixels(polygon, (1000, 1000)))) < 1:
                raise ValueError(f"the points of zone '{name}' enclose nothing")
        for rule in self.rules:
            if rule.zone is None and rule.kind == "zone" and not self.zones:
                raise ValueError("a rule of kind 'zone' needs a zone")
            if rule.zone is not None and rule.zone not in self.zones:
                raise ValueError(f"a rule names the zone '{rule.zone}', which is not among this camera's zones")
        return self

    def rules_in_force(self, behaviours: Collection[str]) -> list[Rule]:
        """With no rules, everything is raised. A zone or loiter rule that names no zone is one for each."""
        known = {kind.lower(): kind for kind in (*behaviours, "motion", *ZONE_KINDS)}
        rules = []
        for rule in self.rules or [Rule(kind=kind) for kind in (*behaviours, "motion", "zone")]:
            if rule.kind not in known:
                raise SettingsError(f"a rule has the kind '{rule.kind}'; choose from {', '.join(known.values())}")
            zones: list[str | None] = [rule.zone]
            if rule.kind in ZONE_KINDS and rule.zone is None and (self.zones or rule.kind == "zone"):
                zones = list(self.zones)
            rules += [rule.model_copy(update={"kind": known[rule.kind], "zone": zone}) for zone in zones]
        return rules


class Site(Settings):
    version: int = SITE_VERSION
    timezone: ZoneInfo | None = None
    """Of the rules' hours. By default the machine's."""
    cameras: dict[str, Camera] = Field(min_length=1)

    @field_validator("version")
    @classmethod
    def _not_newer(cls, version: int) -> int:
        if version > SITE_VERSION:
            raise ValueError("this file is for a newer Sitewatch; upgrade")
        return version
