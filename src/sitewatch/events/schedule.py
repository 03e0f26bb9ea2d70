"""Reads the hours, days and dates at which a rule applies."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache

_DASH = "[-\u2013\u2014]"
_TIME = r"\s*(\d{1,2})(?:[:.](\d\d))?\s*"
_HOURS = re.compile(f"{_TIME}{_DASH}{_TIME}")
_DATE = r"\s*(\d{4}-\d\d-\d\d)\s*"
_DATES = re.compile(rf"{_DATE}(?:(?:\.\.|to|{_DASH}){_DATE})?")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_GROUPS = {"weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun"}


@lru_cache
def minute_ranges(hours: str) -> list[tuple[int, int]]:
    """Reads `20:00-06:00` or `8-12, 13:30-17` as minutes after midnight."""
    ranges = []
    for part in hours.split(","):
        match = _HOURS.fullmatch(part)
        from_hour, from_minute, to_hour, to_minute = (int(n or 0) for n in match.groups()) if match else (0, 0, 0, 0)
        start, end = 60 * from_hour + from_minute, 60 * to_hour + to_minute
        if start == end or max(start, end) > 24 * 60 or max(from_minute, to_minute) > 59:
            raise ValueError(f"'{part.strip()}' is not a range of 24-hour times such as 20:00-06:00")
        ranges.append((start, end))
    return ranges


@lru_cache
def weekdays(days: str) -> set[int]:
    """Reads `mon-fri` or `Saturday, Sunday` as numbers from 0 for Monday. A range may run over the weekend."""
    numbers: set[int] = set()
    for part in (each.strip() for each in days.lower().split(",")):
        ends = [_weekday(word) for word in re.split(rf"\s*{_DASH}\s*|\s+to\s+", _DAY_GROUPS.get(part, part))]
        first, last = ends[0], ends[-1]
        if first is None or last is None or len(ends) > 2:
            raise ValueError(f"'{part}' is not a day or a range of days, such as sat or mon-fri")
        numbers.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return numbers


def _weekday(word: str) -> int | None:
    return next((number for number, name in enumerate(_DAYS) if len(word) >= 2 and name.startswith(word)), None)


@lru_cache
def date_ranges(dates: str) -> list[tuple[date, date]]:
    """Reads `2027-05-03, 2027-12-24..2028-01-02`. Other orders of day and month would be ambiguous."""
    ranges = []
    for part in dates.split(","):
        try:
            match = _DATES.fullmatch(part)
            if not match or (match[2] or match[1]) < match[1]:
                raise ValueError
            ranges.append((date.fromisoformat(match[1]), date.fromisoformat(match[2] or match[1])))
        except ValueError:
            raise ValueError(
                f"'{part.strip()}' is not a date such as 2027-12-25, or a range such as 2027-12-24..2028-01-02"
            ) from None
    return ranges


def is_among(day: date, dates: str | None) -> bool:
    return dates is not None and any(first <= day <= last for first, last in date_ranges(dates))


def shift_days(hours: str | None, moment: datetime) -> list[date]:
    """Gives the day on which each stretch of `hours` round this moment began, so a night belongs to its evening."""
    minute = 60 * moment.hour + moment.minute
    days = []
    for start, end in minute_ranges(hours or "0-24"):
        if start <= minute and (minute < end or end < start):
            days.append(moment.date())
        elif minute < end < start:
            days.append(moment.date() - timedelta(days=1))
    return days
