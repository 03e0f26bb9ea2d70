"""Alerts as an operator feels them: how many real episodes are caught, how soon, and at what cost in false ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median

from sitewatch.events.event import Event


@dataclass(frozen=True)
class AlertScores:
    episodes: int
    delays: tuple[float, ...]
    """For each episode that was caught, the seconds from its start until its first event was raised."""
    false_alerts: int
    hours: float

    @property
    def caught_percent(self) -> float | None:
        return 100 * len(self.delays) / self.episodes if self.episodes else None

    @property
    def false_per_hour(self) -> float | None:
        return self.false_alerts / self.hours if self.hours else None

    @property
    def median_delay(self) -> float | None:
        return median(self.delays) if self.delays else None


def alert_scores(sources: Iterable[tuple[Sequence[Event], Sequence[tuple[float, float]], float]]) -> AlertScores:
    """Scores one kind of alert, from each source's events, its true starts and ends, and the seconds watched.

    An event catches every episode that it overlaps in time, and is false if it overlaps none.
    """
    episodes = 0
    delays = []
    false_alerts = 0
    seconds = 0.0
    for events, truth, watched in sources:
        episodes = episodes + len(truth)
        seconds = seconds + watched
        ordered = sorted(events, key=lambda event: event.start)
        starts = [event.start for event in ordered]
        latest_ends = list(accumulate((event.end for event in ordered), max))
        catching: set[int] = set()
        for start, end in truth:
            near = range(bisect_left(latest_ends, start), bisect_right(starts, end))
            if rows := [row for row in near if ordered[row].end >= start]:
                catching.update(rows)
                delays.append(max(0.0, min(ordered[row].raised for row in rows) - start))
        false_alerts += len(events) - len(catching)
    return AlertScores(episodes, tuple(delays), false_alerts, seconds / 3600)
