"""Alerts as an operator feels them: how many real episodes are caught, how soon, and at what cost in false ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
        false_alerts += sum(not any(_overlaps(event, *span) for span in truth) for event in events)
        for start, end in truth:
            if raised := [event.raised for event in events if _overlaps(event, start, end)]:
                delays.append(max(0.0, min(raised) - start))
    return AlertScores(episodes, tuple(delays), false_alerts, seconds / 3600)


def _overlaps(event: Event, start: float, end: float) -> bool:
    return event.start <= end and start <= event.end
