"""Something moves in a way that is unusual for this camera."""

from collections.abc import Iterator

from pydantic import Field

from sitewatch.core.scene import Scene, Scope
from sitewatch.events.episode import SPARSE_INTERVAL, Debounce, Episode, Observation
from sitewatch.events.kind import EventKind
from sitewatch.events.rule import Rule


class MotionRule(Rule):
    threshold: float | None = Field(None, gt=0, title="Threshold", description="The one that was learned")


class UnusualMotion(EventKind[MotionRule]):
    name = "motion"
    title = "Unusual motion"
    colour = "#dc2626"
    Params = MotionRule
    debounce = Debounce(min_duration=0.5, max_gap=0.6, hold_off=3)
    needs = frozenset({"motion"})
    default = "without rules"
    max_frame_interval = SPARSE_INTERVAL

    def observe(self, scene: Scene) -> Iterator[Observation]:
        """Local motion is where the centre of its region is. Global motion is in every zone."""
        signal = scene.signal("motion")
        threshold = self.rule.threshold or signal.threshold
        for reading in signal.readings:
            if not reading.box or not reading.score or reading.score < threshold:
                yield Observation(positive=False)
                continue
            x1, y1, x2, y2 = reading.box
            scope: Scope = "global" if reading.label == "global" else "local"
            centre = (x1 + x2) / 2, (y1 + y2) / 2
            yield Observation(
                positive=scope == "global" or self.regions.in_zone(self.rule.zone, scene.size, centre),
                score=reading.score,
                threshold=threshold,
                box=reading.box,
                scope=scope,
                reason=reading.reason,
                track_ids=reading.track_ids,
            )

    def describe(self, episode: Episode) -> str:
        subject = "Widespread movement" if episode.scope == "global" else "Movement"
        return f"{subject}{self.in_zone} {episode.best.reason}"
