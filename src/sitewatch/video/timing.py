"""Decides when each frame was taken, from timestamps that may be missing, stray, out of order or reset."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

LOOKAHEAD = 4
"""Frames. A recording's stamps may be out of order by this many, and fewer in a row may be strays."""
JUMP_SECONDS = 1.0
"""A longer step between two stamps is believed only if the stamps after it follow on from it."""
LONE_SECONDS = 60.0
"""A first or last stamp has nothing to confirm it, and is a stray if it lies this far, and ten steps, from the rest."""
LEAST_STEP = 0.001
T = TypeVar("T")


class FrameClock:
    """A real pause stays a pause. Where a stamp cannot be believed, time goes on at the stream's own rate."""

    def __init__(self, period: float, lookahead: int = LOOKAHEAD) -> None:
        """A live source has no `lookahead`, which would delay it. Its capture bounds each time by the arrival."""
        self.guesses = 0
        """How many frames' times have had to be guessed."""
        self._period = period
        self._lookahead = lookahead
        self._jump = max(JUMP_SECONDS, 2 * lookahead * period)
        self._believed: float | None = None
        self._last_step = period
        self._offset = 0.0
        self._latest = -period

    def timed(self, stamped: Iterable[tuple[T, float | None]]) -> Iterator[tuple[T, float]]:
        """Gives each item, in the order in which they come, with rising seconds since the first."""
        waiting: deque[T] = deque()
        unsorted: list[float] = []
        first = None
        time = -math.inf

        def settle() -> tuple[T, float]:
            nonlocal first, time
            earliest = heapq.heappop(unsorted)
            first = earliest if first is None else first
            time = max(earliest - first, time + LEAST_STEP)
            return waiting.popleft(), round(time, 6)

        for (item, stamp), following in with_following(stamped, self._lookahead):
            waiting.append(item)
            heapq.heappush(unsorted, self._continuous(stamp, [each for _, each in following if each is not None]))
            if len(waiting) > self._lookahead:
                yield settle()
        while waiting:
            yield settle()

    def _continuous(self, stamp: float | None, following: Sequence[float]) -> float:
        """Puts a stamp on one unbroken scale, on which frames may still be a little out of order."""
        before = self._believed
        if stamp is None or stamp == before or self._is_stray(stamp, following):
            self.guesses += 1
            self._latest += self._period
            return self._latest
        if before is None or before - stamp > (self._jump if following else 0):
            self.guesses += before is not None and (bool(following) or before - stamp > JUMP_SECONDS)
            self._offset = self._latest + self._period - stamp
        else:
            self._last_step = abs(stamp - before)
        self._believed = stamp
        self._latest = max(self._latest, stamp + self._offset)
        return stamp + self._offset

    def _is_stray(self, stamp: float, following: Sequence[float]) -> bool:
        before = self._believed
        if before is None:
            return len(following) > 1 and _is_lone(following[0] - stamp, following[1] - following[0])
        if abs(stamp - before) <= self._jump:
            return False
        if not following:
            return bool(self._lookahead) and _is_lone(stamp - before, self._last_step)
        return any(before <= each and abs(each - before) < abs(each - stamp) for each in following)


def _is_lone(step: float, usual_step: float) -> bool:
    return step > max(LONE_SECONDS, 10 * abs(usual_step))


def with_following(items: Iterable[T], count: int) -> Iterator[tuple[T, Sequence[T]]]:
    window: deque[T] = deque()
    for item in items:
        window.append(item)
        if len(window) > count:
            yield window.popleft(), window
    while window:
        yield window.popleft(), window
