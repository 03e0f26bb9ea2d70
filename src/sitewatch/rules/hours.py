"""The hours of the day in which a rule applies."""

import re
from datetime import datetime

_TIME = r"\s*(\d{1,2})(?:[:.](\d\d))?\s*"
_RANGE = re.compile(f"{_TIME}[-\u2013\u2014]{_TIME}")


def minute_ranges(hours: str) -> list[tuple[int, int]]:
    """From `20:00-06:00` or `8-12, 13:30-17` to minutes after midnight."""
    ranges = []
    for part in hours.split(","):
        match = _RANGE.fullmatch(part)
        from_hour, from_minute, to_hour, to_minute = (int(n or 0) for n in match.groups()) if match else (0, 0, 0, 0)
        start, end = 60 * from_hour + from_minute, 60 * to_hour + to_minute
        if start == end or max(start, end) > 24 * 60 or max(from_minute, to_minute) > 59:
            raise ValueError(f"'{part.strip()}' is not a range of 24-hour times such as 20:00-06:00")
        ranges.append((start, end))
    return ranges


def within(hours: str, moment: datetime) -> bool:
    minute = 60 * moment.hour + moment.minute
    return any(
        start <= minute < end if start < end else not end <= minute < start for start, end in minute_ranges(hours)
    )
