"""Formats a position in a video."""

from datetime import datetime


def timecode(seconds: float) -> str:
    """Formats a time into a video as `1:05.3` or `2:01:05.3`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    rest = f"{tenths / 10:04.1f}"
    return f"{minutes // 60}:{minutes % 60:02}:{rest}" if minutes >= 60 else f"{minutes}:{rest}"


def lasted(start: datetime, end: datetime) -> str:
    seconds = end.timestamp() - start.timestamp()
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
