"""Someone is in a zone."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from sitewatch.core.scene import Scene
from sitewatch.core.shapes import feet
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind, Occasion
from sitewatch.events.regions import Regions
from sitewatch.events.rule import Rule


class ZoneEntry(EventKind[Rule]):
    name = "zone"
    title = "Zone entry"
    colour = "#a16207"
    debounce = Debounce(min_duration=0.5, max_gap=1.1, hold_off=10)
    default: ClassVar[Occasion] = "without rules"
    needs_shape = True
    stitches_tracks = True

    @classmethod
    def expand(cls, rule: Rule, regions: Regions, others: Sequence[Rule]) -> list[Rule]:
        """A rule that names no zone is one rule for each."""
        return [rule] if rule.zone else [rule.model_copy(update={"zone": zone}) for zone in regions.zones]

    def observe(self, scene: Scene) -> Iterator[Observation]:
        for track in scene.tracks:
            if track.measured:
                inside = self.regions.in_zone(self.rule.zone, scene.size, feet(track.box))
                positive = inside and self.is_confident(track)
                yield Observation(positive, track.score, self.rule.threshold, track.id, track.box)

    def describe(self, episode: Episode) -> str:
        return f"Person {episode.track_id} entered {self.rule.zone}"
