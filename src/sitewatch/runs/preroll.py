"""The pre-roll buffer, which keeps the annotated video's latest seconds for the start of an event's clip."""

from collections import deque
from itertools import takewhile

from sitewatch.core.footage import LONGEST_CLIP_SECONDS
from sitewatch.core.packets import Packet

CLIP_MARGIN = 5.0
"""Seconds of a clip before its event starts, and after it ends."""
LONGEST_CLIP = LONGEST_CLIP_SECONDS
LONGEST_PRE_ROLL = 300.0
"""The most seconds that are kept for an episode that has begun and is not yet raised."""
SHORTEST_PRE_ROLL = 10.0
"""An event can resume after so long a break, and its clip must then be filled in."""


def pre_roll_start(now: float, earliest_start: float) -> float:
    """Gives the time from which video is kept, when no event could start before `earliest_start`."""
    return max(min(earliest_start, now - SHORTEST_PRE_ROLL), now - LONGEST_PRE_ROLL)


class PreRollBuffer:
    def __init__(self) -> None:
        self._groups: deque[list[Packet]] = deque()
        """Each starts with a keyframe."""

    def add(self, frame: Packet, earliest_start: float) -> None:
        """Frames are forgotten once no event that starts at `earliest_start`, or later, could need them."""
        if frame.keyframe:
            self._groups.append([])
        self._groups[-1].append(frame)
        start = pre_roll_start(frame.time, earliest_start)
        while len(self._groups) > 1 and self._groups[1][0].time <= start - CLIP_MARGIN:
            self._groups.popleft()

    def since(self, time: float) -> list[Packet]:
        """Gives the frames from the last keyframe before `time`, or from the first after it."""
        if not self._groups or self._groups[-1][-1].time < time:
            return []
        earlier = sum(1 for _ in takewhile(lambda group: group[0].time <= time, self._groups))
        return [frame for group in list(self._groups)[max(earlier - 1, 0) :] for frame in group]
