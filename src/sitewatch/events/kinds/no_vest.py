"""Someone wears no high-visibility vest."""

from sitewatch.events.episode import Episode
from sitewatch.events.kinds.no_helmet import NoHelmet
from sitewatch.events.kinds.question import Asked
from sitewatch.events.rule import Rule


class NoVest(Asked[Rule]):
    name = "no-vest"
    title = "No safety vest"
    colour = "#4d7c0f"
    debounce = NoHelmet.debounce

    def describe(self, episode: Episode) -> str:
        return f"Person {episode.track_id} seems to wear no safety vest{self.in_zone}, for {episode.seconds:.0f} s"
