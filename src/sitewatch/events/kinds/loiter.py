"""Someone stays in a zone, or in view."""

from collections.abc import Sequence

from sitewatch.events.episode import Debounce, Episode
from sitewatch.events.kinds.zone import ZoneEntry
from sitewatch.events.regions import Regions
from sitewatch.events.rule import Rule


class Loitering(ZoneEntry):
    name = "loiter"
    title = "Loitering"
    colour = "#7e22ce"
    debounce = Debounce(min_duration=30, max_gap=5, hold_off=10)
    default = "off"

    @classmethod
    def expand(cls, rule: Rule, regions: Regions, others: Sequence[Rule]) -> list[Rule]:
        """On a camera with no zones, the rule covers the whole view."""
        return super().expand(rule, regions, others) or [rule]

    def describe(self, episode: Episode) -> str:
        return f"Person {episode.track_id} stayed{self.in_zone or ' in view'} for {episode.seconds:.0f} s"
