"""What a recorder says in a file's name: which camera it is from, and when it began."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

_DATE = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_ T]| at )?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:\d{3})?(?!\d)(Z?)"
)


def start_in_name(path: Path) -> datetime | None:
    """Reads a date and time such as `20260131_220000` or `2026-01-31T22-00-00`. It is local unless it ends in Z."""
    for match in _DATE.finditer(path.stem):
        year, month, day, hour, minute, second = map(int, match.groups()[:6])
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC if match[7] else None)
    return None


def camera_in_name(path: Path) -> str:
    """Gives the name without its dates. A file that has only a number or a date goes by its folder."""
    name = _DATE.sub("", path.stem).strip("-_. ") if start_in_name(path) else path.stem
    return name if any(letter.isalpha() for letter in name) else path.absolute().parent.name or path.stem
