"""The pre-roll buffer, which keeps a camera's latest seconds so that a clip can start before its event was raised."""

from collections import deque
from itertools import takewhile
from typing import Generic, TypeVar

from sitewatch.video.writer import EncodedFrame

CLIP_MARGIN = 5.0
"""Seconds of a clip before its event starts, and after it ends."""
LONGEST_CLIP = 600.0
LONGEST_PRE_ROLL = 300.0
"""The most seconds that are kept for an episode that has begun and is not yet raised."""
SHORTEST_PRE_ROLL = 10.0
"""An event can resume after so long a break, and its clip must then be filled in."""

F = TypeVar("F", bound=EncodedFrame)


class PreRollBuffer(Generic[F]):
    def __init__(self) -> None:
        self._groups: deque[list[F]] = deque()
        """Each starts with a keyframe."""

    def add(self, frame: F, earliest_start: float) -> None:
        """Frames are forgotten once no event that starts at `earliest_start`, or later, could need them."""
        if frame.keyframe:
            self._groups.append([])
        self._groups[-1].append(frame)
        start = max(min(earliest_start, frame.time - SHORTEST_PRE_ROLL), frame.time - LONGEST_PRE_ROLL)
        while len(self._groups) > 1 and self._groups[1][0].time <= start - CLIP_MARGIN:
            self._groups.popleft()

    def since(self, time: float) -> list[F]:
        """Gives the frames from the last keyframe before `time`, or from the first after it."""
        if not self._groups or self._groups[-1][-1].time < time:
            return []
        earlier = sum(1 for _ in takewhile(lambda group: group[0].time <= time, self._groups))
        return [frame for group in list(self._groups)[max(earlier - 1, 0) :] for frame in group]
