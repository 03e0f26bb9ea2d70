"""Draws a pipeline's results, and notices when an event needs a new picture."""

from collections.abc import Sequence

import numpy as np

from sitewatch.analysis.result import FrameResult
from sitewatch.core.boxes import Size
from sitewatch.core.footage import People, people_in
from sitewatch.drawing.overlay import Overlay, size_to_show
from sitewatch.events.event import Event
from sitewatch.events.regions import Regions


class Illustrator:
    def __init__(self) -> None:
        self._overlay = Overlay()
        self._peaks: dict[int, float] = {}

    def add(self, result: FrameResult) -> list[Event]:
        """Takes in every result, and returns the events that this one's frame shows best so far."""
        if result.analysed:
            self._overlay.add(result.scene)
        peaking = [event for event in result.ongoing if self._peaks.get(event.id) != event.peak]
        self._peaks = {event.id: event.peak for event in result.ongoing}
        return peaking

    def draw(self, result: FrameResult, regions: Regions, events: Sequence[Event], time: str) -> np.ndarray:
        assert result.frame
        caption = f"{time}  learning normal motion" if result.learning_motion else time
        image = result.frame.shrunk(size_to_show(result.frame.size))
        return self._overlay.draw(image, result.scene, regions, events, caption)


def people_of(result: FrameResult, shown: Size) -> People:
    """Lists everyone who may be in a result's frame, when that is shown at this size."""
    tracks = result.scene.tracks
    ids = [track.id for track in tracks] + [0] * len(result.bodies)
    return people_in(ids, result.people_boxes, result.scene.size, shown)
