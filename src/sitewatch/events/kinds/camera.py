"""The camera cannot see: it is offline, dark or frozen."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, get_args

from pydantic import Field

from sitewatch.core.scene import Scene
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.regions import Regions
from sitewatch.events.rule import SCHEDULE_FIELDS, LowerCase, Rule

Fault = Literal["offline", "dark", "frozen"]


class FaultRule(Rule):
    fault: Annotated[Fault, LowerCase] | None = Field(None, title="Fault", description="Any")

    def subject(self) -> list[str | None]:
        return [self.kind, self.fault]

    def heading(self) -> str:
        return f"{self.kind} {self.fault}" if self.fault else self.kind


class CameraFault(EventKind[FaultRule]):
    name = "camera"
    title = "Camera fault"
    Params = FaultRule
    debounce = Debounce(min_duration=10, max_gap=2, hold_off=3)
    needs = frozenset({"camera"})
    details = {"fault": "For a camera: offline, dark or frozen."}
    drawn_as = None
    default = "when live"

    @classmethod
    def expand(cls, rule: FaultRule, regions: Regions, others: Sequence[Rule]) -> list[FaultRule]:
        """A rule that names no fault is one for each fault that has no rule of its own.

        Its schedule excuses only darkness: a room may be unlit at night, but its camera must still be there.
        """
        if rule.fault:
            return [rule]
        covered = {other.fault for other in others if isinstance(other, FaultRule)}
        always = dict.fromkeys(SCHEDULE_FIELDS)
        return [
            rule.model_copy(update={"fault": fault, **({} if fault == "dark" else always)})
            for fault in get_args(Fault)
            if fault not in covered
        ]

    def observe(self, scene: Scene) -> Iterator[Observation]:
        found = next((each for each in scene.signal("camera").readings if each.label == self.rule.fault), None)
        yield Observation(bool(found), 1.0, reason=found.reason if found else "", details={"fault": self.rule.fault})

    def describe(self, episode: Episode) -> str:
        return f"The camera is {episode.best.reason}"
