"""So many people or more are in a zone, or in view."""

from collections.abc import Iterator

from pydantic import Field

from sitewatch.core.boxes import enclosing
from sitewatch.core.scene import Scene
from sitewatch.core.shapes import feet
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.rule import Rule


class CrowdRule(Rule):
    people: int = Field(ge=1, title="People", description="This many or more")

    def heading(self) -> str:
        return f"{super().heading()}, {self.people} or more"


class Crowd(EventKind[CrowdRule]):
    name = "crowd"
    title = "Crowd"
    colour = "#be185d"
    Params = CrowdRule
    debounce = Debounce(min_duration=2, max_gap=1.1, hold_off=10)
    details = {"people": "For a crowd: how many people there were at its peak."}

    def observe(self, scene: Scene) -> Iterator[Observation]:
        present = [
            track
            for track in scene.tracks
            if self.is_confident(track) and self.regions.in_zone(self.rule.zone, scene.size, feet(track.box))
        ]
        yield Observation(
            positive=len(present) >= self.rule.people,
            score=float(len(present)),
            threshold=float(self.rule.people),
            box=enclosing([track.box for track in present]),
            track_ids=tuple(track.id for track in present),
            details={"people": len(present)},
        )

    def describe(self, episode: Episode) -> str:
        count = round(episode.best.score)
        return f"{count} {'person was' if count == 1 else 'people were'}{self.in_zone or ' in view'} at once"
