"""Every frame's boxes, settled a little later from the sightings before and after it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sitewatch.core.boxes import as_box
from sitewatch.core.observations import Track

LONGEST_GAP = 2.5
"""Seconds. A person who is hidden for longer has no boxes meanwhile."""
SMOOTHING = 0.25
"""Seconds either way over which a box's jitter is averaged out."""


class Hindsight:
    def __init__(self) -> None:
        self._frames: deque[tuple[int, float, float]] = deque()
        self._sightings: dict[int, list[tuple[float, Track]]] = {}

    def add(self, index: int, time: float, sightings: Iterable[tuple[float, Track]] | None) -> None:
        """One frame, with the tracker's new sightings, or None if the detector did not run on it."""
        last_run = time if sightings is not None or not self._frames else self._frames[-1][2]
        self._frames.append((index, time, last_run))
        for seen, track in sightings or ():
            self._sightings.setdefault(track.id, []).append((seen, track))

    def settled(self, final: bool = False) -> Iterator[tuple[int, list[Track]]]:
        """The frames that no later sighting can change. When `final`, all of them."""
        while self._frames and (final or self._frames[-1][1] - self._frames[0][1] > LONGEST_GAP + SMOOTHING):
            index, time, last_run = self._frames.popleft()
            self._sightings = {
                track_id: recent
                for track_id, seen in self._sightings.items()
                if (recent := [sighting for sighting in seen if time - sighting[0] <= LONGEST_GAP])
            }
            tracks = (_at(time, last_run, seen) for _, seen in sorted(self._sightings.items()))
            yield index, [track for track in tracks if track]


def _at(time: float, last_run: float, seen: list[tuple[float, Track]]) -> Track | None:
    times = np.array([at for at, _ in seen])
    before = int(times.searchsorted(time, "right")) - 1
    if before < 0:
        return None
    bridged = before + 1 < len(times) and times[before + 1] - times[before] <= LONGEST_GAP
    if not bridged and times[before] != last_run:
        return None
    # A window that is even about the moment, so that a steady walk is not dragged towards either end.
    reach = max(0.0, min(SMOOTHING, time - times[0], times[-1] - time)) if bridged else 0.0
    moments = time + np.linspace(-reach, reach, 5) if bridged else times[before : before + 1]
    box = [np.interp(moments, times, side).mean() for side in np.array([track.box for _, track in seen]).T]
    return replace(seen[before][1], box=as_box(np.array(box)))
