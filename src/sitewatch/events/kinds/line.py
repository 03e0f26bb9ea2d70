"""Someone crosses a line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sitewatch.core.scene import Scene, Track
from sitewatch.core.shapes import Segment, feet, in_pixels
from sitewatch.events.episode import SPARSE_INTERVAL, Debounce, Episode, Observation
from sitewatch.events.event import Severity
from sitewatch.events.kind import EventKind
from sitewatch.events.regions import Regions
from sitewatch.events.rule import LowerCase, Rule

Direction = Literal["left", "right", "up", "down"]
HEADINGS: dict[Direction, tuple[int, int]] = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
OVER = 0.05
"""Someone has crossed once their feet are this share of their height beyond the line."""
CLEAR = 0.4
"""They cannot cross again until they have been this far from it, so someone who wavers on the line counts once."""
PARALLEL = 0.1
"""The sine of the angle within which a direction runs along a line, and so cannot cross it."""
FORGET_SECONDS = 30.0


class LineRule(Rule):
    line: str | None = None
    direction: Annotated[Direction, LowerCase] | None = Field(None, title="Direction", description="Either way")
    severity: Annotated[Severity, LowerCase] = Field("low", title="Severity")

    @model_validator(mode="after")
    def _has_no_zone(self) -> Self:
        if self.zone:
            raise ValueError("a rule of kind 'line' takes a line, not a zone")
        return self

    def subject(self) -> list[str | None]:
        return [self.kind, self.line, self.direction]

    def heading(self) -> str:
        return " ".join(word for word in self.subject() if word)


@dataclass
class _Walker:
    """What is remembered of one track."""

    position: np.ndarray
    """Where their feet last were, in fractions of the picture."""
    seen: float
    side: int = 0
    """The side that they are counted on: 1, -1, or 0 until they have been off the line."""
    may_cross: bool = True
    passed_between_ends: bool = False
    """Whether they last changed sides through the line itself, and not round one of its ends."""
    crossings: int = 0
    unreported_until: float | None = None
    """The time until which their latest crossing must hold, while it has not yet."""


class LineCrossing(EventKind[LineRule]):
    name = "line"
    title = "Line crossing"
    colour = "#0e7490"
    Params = LineRule
    debounce = Debounce(min_duration=0, max_gap=1.1, hold_off=1.1)
    details = {"line": "For a crossing: the line's name.", "direction": "For a crossing: left, right, up or down."}
    drawn_as = "line"
    needs_shape = True
    default = "without rules"
    counted_by_hour = True
    max_frame_interval = SPARSE_INTERVAL

    def __init__(self, rule: LineRule, regions: Regions) -> None:
        super().__init__(rule, regions)
        self._line: Segment = ()
        self._walkers: dict[int, _Walker] = {}

    @classmethod
    def expand(cls, rule: LineRule, regions: Regions, others: Sequence[Rule]) -> list[LineRule]:
        """A rule that names no line is one rule for each."""
        names = [rule.line] if rule.line else list(regions.lines)
        for name in names:
            if rule.direction and abs(_normal(np.array(regions.lines[name])) @ HEADINGS[rule.direction]) < PARALLEL:
                raise ValueError(f"nobody can cross the line '{name}' going {rule.direction}, as it runs that way")
        return [rule.model_copy(update={"line": name}) for name in names]

    def observe(self, scene: Scene) -> Iterator[Observation]:
        assert self.rule.line
        if (line := self.regions.lines[self.rule.line]) != self._line:
            self._line = line
            self._walkers = {}
        self._walkers = {key: each for key, each in self._walkers.items() if scene.time - each.seen < FORGET_SECONDS}
        for track in scene.tracks:
            if not (track.measured and self.is_confident(track)):
                continue
            if track.id not in self._walkers:
                # A track is confirmed some steps after it starts, and may have crossed meanwhile.
                origin = np.subtract(feet(track.box), np.multiply(track.velocity, min(track.age, 1)))
                self._walkers[track.id] = _Walker(origin / scene.size, scene.time)
                self._move(self._walkers[track.id], origin, track, scene)
            walker = self._walkers[track.id]
            self._move(walker, np.array(feet(track.box)), track, scene)
            if walker.unreported_until is None:
                continue
            if scene.time >= walker.unreported_until:
                walker.unreported_until = None
            if direction := self._direction(walker.side * _normal(in_pixels(line, scene.size))):
                yield Observation(
                    positive=True,
                    score=track.score,
                    threshold=self.rule.threshold,
                    track_id=track.id,
                    box=track.box,
                    details={"line": self.rule.line, "direction": direction},
                    occurrence=walker.crossings,
                )

    def describe(self, episode: Episode) -> str:
        return f"Person {episode.track_id} crossed {self.rule.line}, going {episode.best.details['direction']}"

    def _move(self, walker: _Walker, position: np.ndarray, track: Track, scene: Scene) -> None:
        start, end = line = in_pixels(self._line, scene.size)
        before = walker.position * scene.size
        offset_before, offset = (np.array([before, position]) - start) @ _normal(line)
        if (offset_before > 0) != (offset > 0):
            meeting = before + (position - before) * offset_before / (offset_before - offset)
            walker.passed_between_ends = bool((meeting - start) @ (meeting - end) <= 0)
        walker.position = position / scene.size
        walker.seen = scene.time

        heights_away = abs(offset) / max(track.box[3] - track.box[1], 1)
        side = 1 if offset > 0 else -1
        walker.may_cross |= heights_away >= CLEAR
        if side == walker.side or heights_away < OVER or not walker.may_cross:
            return
        crossed = walker.side != 0 and walker.passed_between_ends
        walker.side = side
        walker.unreported_until = scene.time + (self.rule.seconds or 0) if crossed else None
        if crossed:
            walker.crossings += 1
            walker.may_cross = heights_away >= CLEAR

    def _direction(self, heading: np.ndarray) -> Direction | None:
        """Names the way across the line. It gives None if the rule asks for the other way."""
        if self.rule.direction:
            return self.rule.direction if heading @ HEADINGS[self.rule.direction] > 0 else None
        return max(HEADINGS, key=lambda name: heading @ HEADINGS[name])


def _normal(line: np.ndarray) -> np.ndarray:
    """Gives the unit vector at right angles to a line."""
    x, y = line[1] - line[0]
    return np.array([y, -x]) / np.hypot(x, y)
