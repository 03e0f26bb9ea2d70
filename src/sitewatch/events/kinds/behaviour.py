"""What the kinds that come from a behaviour model share."""

from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

from sitewatch.core.scene import LIFE, Scene
from sitewatch.core.shapes import feet
from sitewatch.events.episode import Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.rule import Rule


class Behaviour(EventKind[Rule]):
    """One person's score for a class of the behaviour model is over its threshold."""

    wording: ClassVar[str]
    """The words that follow "Person 3" in a reason."""
    debounce = Debounce(min_duration=1.5, max_gap=6, hold_off=10)
    """People take turns at the second look, so in a crowd one person's readings are seconds apart."""
    default = "without rules"

    def __init_subclass__(cls) -> None:
        cls.needs = frozenset({cls.name, LIFE})

    def observe(self, scene: Scene) -> Iterator[Observation]:
        signal = scene.signal(self.name)
        threshold = self.rule.threshold or signal.threshold
        for reading in signal.readings:
            if reading.score is not None and reading.box:
                in_zone = self.regions.in_zone(self.rule.zone, scene.size, feet(reading.box))
                positive = in_zone and reading.score >= threshold
                yield Observation(
                    positive, reading.score, threshold, reading.track_id, reading.box, vector=reading.vector
                )

    def describe(self, episode: Episode) -> str:
        return f"Person {episode.track_id} {self.wording}{self.in_zone}, for {episode.seconds:.0f} s"


@lru_cache
def custom(class_name: str) -> type[Behaviour]:
    """Makes the kind for a class of a user's own model."""

    class Custom(Behaviour):
        name = class_name
        title = class_name[:1].upper() + class_name[1:]
        wording = f"is seen with {class_name}"

    return Custom
