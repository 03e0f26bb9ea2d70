"""The weekly report: events, verdicts, time to review, line counts, and the hours that were not watched."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import asdict, astuple, dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from sitewatch.events.service_kinds import NOTICES, title_of_kind
from sitewatch.files.tables import EXCEL_UTF8, csv_line
from sitewatch.store import search
from sitewatch.store.database import Store

MOST_GAPS = 100_000


def week_of(day: date) -> date:
    """Gives its Monday."""
    return day - timedelta(days=day.weekday())


@dataclass(frozen=True)
class EventRow:
    camera: str
    kind: str
    events: int
    confirmed: int
    dismissed: int
    unreviewed: int
    minutes_to_review: float | None
    """The mean, from an event's start to its latest verdict."""


@dataclass(frozen=True)
class LineRow:
    camera: str
    line: str
    crossings: int


@dataclass(frozen=True)
class GapRow:
    camera: str
    hours_not_watched: float


@dataclass(frozen=True)
class WeeklyReport:
    week: date
    events: list[EventRow]
    lines: list[LineRow]
    gaps: list[GapRow]

    @classmethod
    def of(
        cls, store: Store, week: date, zone: tzinfo, title: Callable[[str], str], among: Collection[str] | None
    ) -> "WeeklyReport":
        since, until = (datetime.combine(day, time(), zone).astimezone(UTC) for day in (week, week + timedelta(7)))
        wanted = search.Filter(since=since, until=until, among=among, silenced=False)
        crossings: Counter[tuple[str, str]] = Counter()
        for (_, tally), count in search.hourly_totals(store, wanted, zone).items():
            crossings[tally.camera, str(tally)] += count
        return cls(
            week,
            _event_rows(store, wanted, title),
            [LineRow(title(camera), line, count) for (camera, line), count in sorted(crossings.items())],
            [GapRow(title(camera), round(hours, 2)) for camera, hours in _hours_not_watched(store, wanted)],
        )

    @property
    def title(self) -> str:
        return f"Sitewatch report for the week of {self.week:%d %b %Y}"

    def total(self, column: str) -> int:
        return sum(getattr(row, column) for row in self.events)

    def summary(self) -> str:
        totals = ", ".join(f"{self.total(name)} {name}" for name in ("confirmed", "dismissed", "unreviewed"))
        lines = [f"{self.total('events')} events: {totals}."]
        lines += [f"{row.camera}, {row.kind}: {row.events}" for row in self.events]
        lines += [f"{row.camera} was not watched for {row.hours_not_watched:g} hours." for row in self.gaps]
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"week": self.week.isoformat()}

    def csv(self) -> bytes:
        """Gives one table, with a row for each figure."""
        rows: list[tuple[object, ...]] = [("week", "camera", "subject", "figure", "value")]
        for row in self.events:
            figures = list(asdict(row).items())[2:]
            rows += [(self.week, row.camera, row.kind, name, value) for name, value in figures if value is not None]
        rows += [(self.week, row.camera, row.line, "crossings", row.crossings) for row in self.lines]
        rows += [(self.week, camera, "", "hours_not_watched", hours) for camera, hours in map(astuple, self.gaps)]
        return (EXCEL_UTF8 + "".join(map(csv_line, rows))).encode()


def _event_rows(store: Store, wanted: search.Filter, title: Callable[[str], str]) -> list[EventRow]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    waited: dict[tuple[str, str], float] = defaultdict(float)
    for camera, kind, verdict, count, seconds in search.review_counts(store, wanted):
        if kind not in NOTICES:
            counts[camera, kind][verdict] = count
            waited[camera, kind] += seconds * (verdict != "unreviewed")
    rows = []
    for (camera, kind), each in sorted(counts.items()):
        reviewed = each["confirmed"] + each["dismissed"]
        minutes = round(waited[camera, kind] / reviewed / 60, 1) if reviewed else None
        verdicts = each["confirmed"], each["dismissed"], each["unreviewed"]
        rows.append(EventRow(title(camera), title_of_kind(kind), each.total(), *verdicts, minutes))
    return rows


def _hours_not_watched(store: Store, wanted: search.Filter) -> list[tuple[str, float]]:
    """Gaps that overlap count once."""
    assert wanted.since and wanted.until
    hours: dict[str, float] = defaultdict(float)
    counted_until: dict[str, datetime] = {}
    for _, camera, start, end in reversed(search.gaps(store, wanted, MOST_GAPS)):
        start, end = max(start, counted_until.get(camera, wanted.since)), min(end, wanted.until)
        if end > start:
            hours[camera] += (end - start) / timedelta(hours=1)
            counted_until[camera] = end
    return sorted(hours.items())
