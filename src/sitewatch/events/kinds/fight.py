"""People fight."""

from collections.abc import Iterator

from sitewatch.core.scene import Scene
from sitewatch.core.shapes import feet
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.rule import Rule


class Fight(EventKind[Rule]):
    """A fight moves about and draws people in, so all the fighting under one rule is one event."""

    name = "fight"
    title = "Fight"
    colour = "#9f1239"
    debounce = Debounce(min_duration=0.5, max_gap=3, hold_off=10)
    """A reading already rests on several moments."""
    needs = frozenset({"fight"})
    default = "without rules"
    max_frame_interval = 0.5

    def observe(self, scene: Scene) -> Iterator[Observation]:
        signal = scene.signal(self.name)
        threshold = self.rule.threshold or signal.threshold
        for reading in signal.readings:
            if reading.score is not None and reading.box:
                in_zone = self.regions.in_zone(self.rule.zone, scene.size, feet(reading.box))
                yield Observation(
                    positive=in_zone and reading.score >= threshold,
                    score=reading.score,
                    threshold=threshold,
                    box=reading.box,
                    track_ids=reading.track_ids,
                    vector=reading.vector,
                )

    def describe(self, episode: Episode) -> str:
        return f"People{self.in_zone} move erratically and seem to be fighting, for {episode.seconds:.0f} s"
