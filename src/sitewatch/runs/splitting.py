"""Gives each file of a recording its share of the results, with times and frames counted from its own start.

An event belongs to the file in which it starts, so it may be raised, and end, after that file's last frame.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from sitewatch.analysis.result import FrameResult
from sitewatch.events.event import Event
from sitewatch.video.joining import Part

_ROUNDING = 0.0006
"""An event's times are rounded to milliseconds."""


def part_at(parts: Sequence[Part], time: float) -> Part:
    return parts[max(0, bisect_right(parts, time + _ROUNDING, key=attrgetter("start")) - 1)]


def in_its_own_file(event: Event, parts: Sequence[Part]) -> Event:
    part = part_at(parts, event.start)
    times = {name: round(getattr(event, name) - part.start, 3) for name in ("start", "end", "peak", "raised")}
    return replace(event, source=part.reader.source.shown, **times) if part.start else event


def on_the_clock_of(part: Part, result: FrameResult, parts: Sequence[Part], only_its_own: bool) -> FrameResult:
    """Without `only_its_own`, the events of other files stay in the result, each on its own file's clock."""
    if len(parts) == 1:
        return result

    def local(time: float) -> float:
        return round(time - part.start, 6)

    def is_wanted(start: float) -> bool:
        return not only_its_own or part_at(parts, start) is part

    frame = result.frame
    if frame and part.start:
        index = frame.index - part.first_index
        frame = replace(frame, index=index, time=local(frame.time), to_rgb=frame.uncached_image)
    return replace(
        result,
        frame=frame,
        scene=replace(result.scene, time=local(result.scene.time)),
        ongoing=[in_its_own_file(event, parts) for event in result.ongoing if is_wanted(event.start)],
        ended=[in_its_own_file(event, parts) for event in result.ended if is_wanted(event.start)],
        unraised_starts=[local(start) for start in result.unraised_starts if is_wanted(start)],
        sightings=result.sightings and [(local(time), track) for time, track in result.sightings],
    )
