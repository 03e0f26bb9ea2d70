"""What the kinds share that put a question about each person to the verifier."""

from collections.abc import Iterator

from sitewatch.core.scene import Reading, Scene
from sitewatch.core.shapes import feet
from sitewatch.events.episode import Debounce, Observation
from sitewatch.events.kind import EventKind, R
from sitewatch.events.regions import Regions

STANDS_FOR_SECONDS = 20.0
"""An answer stands until the next, but for no longer than this."""


class Asked(EventKind[R]):
    """The verifier's answer about one person is over its threshold. The signal has the name of the rule's events."""

    debounce = Debounce(min_duration=1, max_gap=3, hold_off=10)
    stitches_tracks = True

    def __init__(self, rule: R, regions: Regions) -> None:
        super().__init__(rule, regions)
        self._answers: dict[int | None, tuple[float, Reading]] = {}

    def observe(self, scene: Scene) -> Iterator[Observation]:
        signal = scene.signal(self.rule.event_kind)
        threshold = self.rule.threshold or signal.threshold
        self._answers = {key: each for key, each in self._answers.items() if scene.time - each[0] < STANDS_FOR_SECONDS}
        self._answers |= {reading.track_id: (scene.time, reading) for reading in signal.readings}
        for track in scene.tracks:
            if not (track.measured and track.id in self._answers):
                continue
            _, answer = self._answers[track.id]
            if answer.score is not None:
                in_zone = self.regions.in_zone(self.rule.zone, scene.size, feet(track.box))
                positive = in_zone and answer.score >= threshold
                yield Observation(positive, answer.score, threshold, track.id, track.box, vector=answer.vector)
