"""Something moves in a way that is unusual for this camera."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field

from sitewatch.core.scene import Scene
from sitewatch.core.shapes import Point
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.regions import Regions
from sitewatch.events.rule import Rule

ONSET_SECONDS = 3.0
"""All the unusual motion in an incident's first seconds belongs to it, since a panic begins here and there."""
SAME_PLACE = 0.25
"""After that, local motion belongs to it if it is within this share of the picture of where it last was."""
SURGE = 3.0
"""A score this many times an incident's recent level is a new incident, wherever it is."""


class MotionRule(Rule):
    threshold: float | None = Field(None, gt=0, title="Threshold", description="The one that was learned")


@dataclass
class _Incident:
    number: int
    start: float
    last_seen: float
    place: Point
    level: float
    is_global: bool = False

    def includes(self, time: float, place: Point, score: float, is_global: bool) -> bool:
        if time - self.start <= ONSET_SECONDS:
            return True
        nearby = not is_global and math.dist(place, self.place) <= SAME_PLACE
        return (self.is_global or nearby) and score < SURGE * self.level


class UnusualMotion(EventKind[MotionRule]):
    """Each incident is an event of its own, so one that lasts for hours cannot hide the next."""

    name = "motion"
    title = "Unusual motion"
    colour = "#dc2626"
    Params = MotionRule
    debounce = Debounce(min_duration=0.5, max_gap=0.6, hold_off=3)
    needs = frozenset({"motion"})
    default = "without rules"

    def __init__(self, rule: MotionRule, regions: Regions) -> None:
        super().__init__(rule, regions)
        self._incidents: list[_Incident] = []
        self._numbers = itertools.count()
        self._last_time = -math.inf

    def observe(self, scene: Scene) -> Iterator[Observation]:
        """Local motion is where the centre of its region is. Global motion is in every zone."""
        signal = scene.signal("motion")
        threshold = self.rule.threshold or signal.threshold
        self._incidents = [
            each for each in self._incidents if self._last_time - each.last_seen < self.debounce.hold_off
        ]
        self._last_time = scene.time
        observed = set()
        for reading in signal.readings:
            if not reading.box or not reading.score or reading.score < threshold:
                continue
            x1, y1, x2, y2 = reading.box
            centre = (x1 + x2) / 2, (y1 + y2) / 2
            is_global = reading.label == "global"
            if not (is_global or self.regions.in_zone(self.rule.zone, scene.size, centre)):
                continue
            place = centre[0] / scene.size[0], centre[1] / scene.size[1]
            if (number := self._incident_of(scene.time, place, reading.score, is_global)) not in observed:
                observed.add(number)
                yield Observation(
                    positive=True,
                    score=reading.score,
                    threshold=threshold,
                    box=reading.box,
                    scope="global" if is_global else "local",
                    reason=reading.reason,
                    track_ids=reading.track_ids,
                    occurrence=number,
                )
        for incident in self._incidents:
            if incident.number not in observed:
                yield Observation(positive=False, occurrence=incident.number)

    def _incident_of(self, time: float, place: Point, score: float, is_global: bool) -> int:
        candidates = [each for each in self._incidents if each.includes(time, place, score, is_global)]
        if not candidates:
            self._incidents.append(_Incident(next(self._numbers), time, time, place, score))
            candidates = self._incidents[-1:]
        incident = min(candidates, key=lambda each: (not each.is_global, math.dist(place, each.place)))
        if time - incident.start <= ONSET_SECONDS:
            incident.level = max(incident.level, score)
        else:
            incident.level += (score - incident.level) * min(1, (time - incident.last_seen) / ONSET_SECONDS)
        incident.last_seen = time
        incident.place = place
        incident.is_global |= is_global
        return incident.number

    def describe(self, episode: Episode) -> str:
        subject = "Widespread movement" if episode.scope == "global" else "Movement"
        return f"{subject}{self.in_zone} {episode.best.reason}"
