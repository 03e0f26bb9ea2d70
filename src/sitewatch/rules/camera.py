"""One camera of a site file: its zones, masks and rules."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import cv2
import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat, field_validator, model_validator

from sitewatch.core.boxes import Size
from sitewatch.core.errors import SettingsError
from sitewatch.core.settings import Settings
from sitewatch.rules.hours import minute_ranges

ZONE_KINDS = ("zone", "loiter")
Fraction = Annotated[float, Field(ge=0, le=1)]
Points = tuple[tuple[Fraction, Fraction], ...]


def in_pixels(polygon: Points, size: Size) -> np.ndarray:
    return np.array(polygon, np.float32) * np.array(size, np.float32)


def _enclosing(polygon: Points) -> Points:
    if cv2.contourArea(cv2.convexHull(in_pixels(polygon, (1000, 1000)))) < 1:
        raise ValueError("these points enclose nothing")
    return polygon


Polygon = Annotated[Points, Field(min_length=3, max_length=1000), AfterValidator(_enclosing)]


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
    timezone: ZoneInfo | None = None
    """Of the hours. By default the site's."""
    cooldown: NonNegativeFloat = 0
    """Seconds after an event in which this rule raises no other, on anyone."""

    def __str__(self) -> str:
        parts = (
            f"{self.kind} in {self.zone}" if self.zone else self.kind,
            self.seconds is not None and f"for {self.seconds:g} s",
            self.hours and f"{self.hours} {self.timezone or ''}".strip(),
            self.cooldown and f"cooldown {self.cooldown:g} s",
        )
        return ", ".join(part for part in parts if isinstance(part, str))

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
    fps: float = Field(default=5, ge=1, le=30)
    """How many frames a second `serve` analyses and keeps as evidence."""
    motion: Path | None = None
    """Its file from `calibrate`."""
    zones: dict[str, Polygon] = Field(default_factory=dict)
    masks: dict[str, Polygon] = Field(default_factory=dict)
    """Blacked out before anything is analysed or stored."""
    rules: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _zones_exist(self) -> Self:
        for rule in self.rules:
            if rule.zone is None and rule.kind == "zone" and not self.zones:
                raise ValueError("a rule of kind 'zone' needs a zone")
            if rule.zone is not None and rule.zone not in self.zones:
                raise ValueError(f"a rule names the zone '{rule.zone}', which is not among this camera's zones")
        return self

    def rules_in_force(self, behaviours: Collection[str]) -> list[Rule]:
        """With no rules, everything is raised. A zone or loiter rule that names no zone is one for each."""
        known = {kind.lower(): kind for kind in (*behaviours, "motion", *ZONE_KINDS, "camera")}
        rules = []
        for rule in self.rules or [Rule(kind=kind) for kind in (*behaviours, "motion", "zone")]:
            if rule.kind not in known:
                raise SettingsError(f"a rule has the kind '{rule.kind}'; choose from {', '.join(known.values())}")
            zones: list[str | None] = [rule.zone]
            if rule.kind in ZONE_KINDS and rule.zone is None and (self.zones or rule.kind == "zone"):
                zones = list(self.zones)
            rules += [rule.model_copy(update={"kind": known[rule.kind], "zone": zone}) for zone in zones]
        return list(dict.fromkeys(rules))
