"""Someone goes down and stays on the floor."""

from collections.abc import Iterator

from sitewatch.core.scene import LIFE, Scene
from sitewatch.core.shapes import feet
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.rule import Rule


class Fall(EventKind[Rule]):
    """Its readings are of places, since the detector often loses someone who is on the floor."""

    name = "fall"
    title = "Fall"
    colour = "#c2410c"
    debounce = Debounce(min_duration=3, max_gap=2, hold_off=10)
    needs = frozenset({"fall", LIFE})
    default = "without rules"
    max_frame_interval = 1.3

    def observe(self, scene: Scene) -> Iterator[Observation]:
        signal = scene.signal(self.name)
        threshold = self.rule.threshold or signal.threshold
        for reading in signal.readings:
            if reading.score is None or not reading.box or self.regions.ignores(reading.box, scene.size):
                continue
            yield Observation(
                positive=reading.score >= threshold
                and self.regions.in_zone(self.rule.zone, scene.size, feet(reading.box)),
                score=reading.score,
                threshold=threshold,
                track_id=reading.track_ids[0],
                box=reading.box,
                reason=reading.reason,
                track_ids=reading.track_ids,
                vector=reading.vector,
            )

    def describe(self, episode: Episode) -> str:
        stay = f"seems to have lain on the floor{self.in_zone} for {episode.seconds:.0f} s"
        return f"Person {episode.track_id} {episode.best.reason}, and {stay}"
