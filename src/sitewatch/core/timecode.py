"""Formats a position in a video."""


def timecode(seconds: float) -> str:
    """Formats a time into a video as `1:05.3` or `2:01:05.3`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    rest = f"{tenths / 10:04.1f}"
    return f"{minutes // 60}:{minutes % 60:02}:{rest}" if minutes >= 60 else f"{minutes}:{rest}"
