"""Does something at an interval set in seconds of video, whatever the frame rate."""


class RateLimiter:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._last: float | None = None

    def due(self, time: float, exact: bool = False) -> bool:
        # A frame that is a little early is nearer to the mark than the next would be.
        if self._last is not None and time - self._last < (self._interval - 1e-4 if exact else 0.9 * self._interval):
            return False
        self._last = time
        return True
