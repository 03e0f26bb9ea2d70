"""Each event's picture and, when rendering, the annotated video and each event's clip."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sitewatch.core.event import Event
from sitewatch.core.files import write_whole
from sitewatch.core.images import size_of
from sitewatch.draw.overlay import Overlay, jpeg
from sitewatch.pipeline.pace import Pace
from sitewatch.pipeline.watcher import Result, Watcher
from sitewatch.video.writer import VideoWriter, cut_clip

VIDEO_FILE = "annotated.mp4"
CLIP_MARGIN = 3.0
LONGEST_CLIP = 60.0
SHOWN_SECONDS = 1.2
"""An event stays drawn this long after its latest sighting."""


def picture_name(event: Event) -> str:
    return f"events/{event.id}.jpg"


def clip_name(event: Event) -> str:
    return f"events/{event.id}.mp4"


class Pictures:
    def __init__(self, folder: Path, watcher: Watcher, render: bool) -> None:
        self._folder, self._render = folder, render
        self._overlay = Overlay(watcher.camera.zones, watcher.job.models.behaviours.classes)
        self._trail_pace = Pace()
        self._video: VideoWriter | None = None
        self._ended: list[Event] = []

    def add(self, result: Result) -> None:
        time, events = result.frame.time, [*result.ongoing, *result.events]
        if self._trail_pace.due(time):
            self._overlay.follow(time, result.people)
        for event in events:
            if event.peak == round(time, 3):
                (self._folder / "events").mkdir(exist_ok=True)
                write_whole(self._folder / picture_name(event), jpeg(self._draw(result, [event])))
        if self._render:
            image = self._draw(result, [event for event in events if time - event.end <= SHOWN_SECONDS])
            self._video = self._video or VideoWriter(self._folder / VIDEO_FILE, size_of(image))
            self._video.write(image, time)
            self._ended += result.events

    def close(self) -> None:
        if self._video:
            self._video.close()
            for event in self._ended:
                start, end = event.start - CLIP_MARGIN, event.end + CLIP_MARGIN
                if end - start > LONGEST_CLIP:
                    start = max(start, event.peak - LONGEST_CLIP / 2)
                cut_clip(
                    self._folder / VIDEO_FILE, self._folder / clip_name(event), start, min(end, start + LONGEST_CLIP)
                )

    def _draw(self, result: Result, events: Sequence[Event]) -> np.ndarray:
        frame = result.frame
        return self._overlay.draw(frame.image, frame.time, result.people, result.objects, result.motion, events)
