"""The figures behind the timeline and the trends."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta, tzinfo

from sitewatch.events.totals import hour_of
from sitewatch.store import search
from sitewatch.store.database import Store
from sitewatch.store.schema import now

SLOTS = 96
MOST_GAPS = 500
_MILLISECOND = timedelta(milliseconds=1)
_HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Lane:
    counts: dict[int, int] = field(default_factory=dict)
    gaps: list[tuple[int, datetime, datetime]] = field(default_factory=list)


class Timeline:
    """Over the filter's times, or else the last day, or hour in a new store; and back to the oldest `listed` event."""

    def __init__(self, store: Store, wanted: search.Filter, cameras: Iterable[str], listed: Iterable[datetime]) -> None:
        self.until = wanted.until or now()
        span = (
            timedelta(days=1)
            if search.find(store, search.Filter(until=self.until - _HOUR, among=wanted.among), 1)
            else _HOUR
        )
        self.since = min(wanted.since or min([self.until - span, *listed]), self.until - timedelta(seconds=1))
        self.since -= timedelta(microseconds=self.since.microsecond % 1000)  # As the store counts, so that bars add up.
        step = _MILLISECOND * (1 + (self.until - self.since) // (SLOTS * _MILLISECOND))
        self.slots = [(self.since + slot * step, self.since + (slot + 1) * step) for slot in range(SLOTS)]
        self.lanes = defaultdict(Lane, {name: Lane() for name in cameras if wanted.camera in (None, name)})
        shown = replace(wanted, since=self.since, until=self.until)
        for camera, slot, count in search.counts(store, shown, step):
            self.lanes[camera].counts[slot] = count
        for event_id, camera, start, end in search.gaps(store, shown, MOST_GAPS):
            self.lanes[camera].gaps.append((event_id, start, end))
        self.most = max((count for lane in self.lanes.values() for count in lane.counts.values()), default=1)

    def percent(self, moment: datetime) -> float:
        return round(min(max(100 * (moment - self.since) / (self.until - self.since), 0), 100), 2)


class Trends:
    """How many events of each camera and rule got each verdict, day by day."""

    def __init__(self, store: Store, timezone: tzinfo, days: int, among: Collection[str] | None) -> None:
        today = now().astimezone(timezone).date()
        self.days = [today - timedelta(days=back) for back in reversed(range(days))]
        self.since = since = datetime.combine(self.days[0], time(), timezone).astimezone(now().tzinfo)
        self.daily: dict[tuple[str, str], dict[date, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        self.totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        latest: dict[tuple[str, str], int] = defaultdict(int)
        wanted = search.Filter(since=since, silenced=False, among=among)
        for camera, rule_id, hour, counts, event_id in search.verdict_counts(store, wanted, _HOUR):
            day = (since + hour * _HOUR).astimezone(timezone).date()  # Counted by hour, since days differ in length.
            self.daily[camera, rule_id][day] += counts
            self.totals[camera, rule_id] += counts
            latest[camera, rule_id] = max(latest[camera, rule_id], event_id)
        texts = search.rule_texts(store, list(latest.values()))
        self.rules = {row: texts.get(event_id, "") for row, event_id in latest.items()}
        """Each rule in words, as it stood at its latest event."""
        self.rows = sorted(self.totals, key=lambda row: (-self.totals[row]["dismissed"], row))

    def most(self, row: tuple[str, str]) -> int:
        return max(1, *(counts.total() for counts in self.daily[row].values()))


class HourlyCounts:
    """The totals of the counted kinds in each of the last 24 hours."""

    def __init__(self, store: Store, timezone: tzinfo, among: Collection[str] | None) -> None:
        self.hours = [hour_of(now() - back * _HOUR, timezone) for back in reversed(range(24))]
        self.totals = search.hourly_totals(store, search.Filter(since=self.hours[0], among=among), timezone)
        self.rows = sorted({tally for _, tally in self.totals})
