"""Every frame's boxes, settled a little later from the sightings before and after it."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import itemgetter

from sitewatch.core.scene import Track

LONGEST_GAP = 2.5
"""Seconds. A person who is hidden for longer has no boxes meanwhile."""
SMOOTHING = 0.4
"""Seconds either way over which a box's jitter is averaged out."""

_Sightings = list[tuple[float, Track]]


class FixedLagSmoother:
    def __init__(self) -> None:
        self._frames: deque[tuple[int, float, float]] = deque()
        self._sightings: dict[int, _Sightings] = {}

    def add(self, index: int, time: float, sightings: Iterable[tuple[float, Track]] | None) -> None:
        """Takes in one frame, with the tracker's new sightings, or None if the detector did not run on it."""
        last_run = time if sightings is not None or not self._frames else self._frames[-1][2]
        self._frames.append((index, time, last_run))
        for seen, track in sightings or ():
            self._sightings.setdefault(track.id, []).append((seen, track))

    def settled(self, final: bool = False) -> Iterator[tuple[int, list[Track]]]:
        """Gives the frames that no later sighting can change, or when `final`, all of them."""
        while self._frames and (final or self._frames[-1][1] - self._frames[0][1] > LONGEST_GAP + SMOOTHING):
            index, time, last_run = self._frames.popleft()
            for track_id, seen in list(self._sightings.items()):
                while seen and time - seen[0][0] > LONGEST_GAP:
                    del seen[0]
                if not seen:
                    del self._sightings[track_id]
            tracks = (_at(time, last_run, seen) for _, seen in sorted(self._sightings.items()))
            yield index, [track for track in tracks if track]


def _at(time: float, last_run: float, seen: _Sightings) -> Track | None:
    if (before := _before(time, seen)) < 0:
        return None
    seen_at, track = seen[before]
    if before + 1 == len(seen) or seen[before + 1][0] - seen_at > LONGEST_GAP:
        return track if seen_at == last_run else None
    # A window that is even about the moment, so that a steady walk is not dragged towards either end.
    reach = min(SMOOTHING, time - seen[0][0], seen[-1][0] - time)
    boxes = [_between(time + reach * step, seen) for step in (-1, -0.5, 0, 0.5, 1)]
    x1, y1, x2, y2 = (round(sum(side) / len(boxes), 1) for side in zip(*boxes, strict=True))
    return replace(track, box=(x1, y1, x2, y2))


def _before(time: float, seen: _Sightings) -> int:
    return bisect_right(seen, time, key=itemgetter(0)) - 1


def _between(time: float, seen: _Sightings) -> list[float]:
    """Interpolates two boxes in plain Python, which for four numbers is many times faster than NumPy."""
    first = min(max(_before(time, seen), 0), len(seen) - 2)
    (start, earlier), (end, later) = seen[first : first + 2]
    share = (time - start) / max(end - start, 1e-9)
    return [a + share * (b - a) for a, b in zip(earlier.box, later.box, strict=True)]
