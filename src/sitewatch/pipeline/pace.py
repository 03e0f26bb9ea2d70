"""Doing something at a rate set in seconds, whatever the frame rate."""

ANALYSIS_SECONDS = 0.1
"""Motion is measured this often. People are looked for on some of those frames."""


class Pace:
    def __init__(self, seconds: float = ANALYSIS_SECONDS) -> None:
        self._seconds = seconds
        self._last: float | None = None

    def due(self, time: float, exact: bool = False) -> bool:
        # A frame that is a little early is nearer to the mark than the next would be.
        if self._last is not None and time - self._last < (self._seconds - 1e-4 if exact else 0.9 * self._seconds):
            return False
        self._last = time
        return True
