"""Someone wears no hard hat."""

from sitewatch.events.episode import Debounce, Episode
from sitewatch.events.kinds.question import Asked
from sitewatch.events.rule import Rule


class NoHelmet(Asked[Rule]):
    name = "no-helmet"
    title = "No hard hat"
    colour = "#b45309"
    debounce = Debounce(min_duration=1, max_gap=3, hold_off=30)
    """Someone who turns away or bends down for a while is still the same event."""

    def describe(self, episode: Episode) -> str:
        return f"Person {episode.track_id} seems to wear no hard hat{self.in_zone}, for {episode.seconds:.0f} s"
