"""Each event's picture and, when rendering, the annotated video and each event's clip."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sitewatch.core.event import Event
from sitewatch.core.files import replacing, write_whole
from sitewatch.core.footage import CLIP_MARGIN
from sitewatch.core.images import size_of
from sitewatch.draw.overlay import Overlay, jpeg
from sitewatch.pipeline.analysis import Result
from sitewatch.pipeline.watcher import Watcher
from sitewatch.video.writer import VideoWriter, cut_clip

VIDEO_FILE = "annotated.mp4"
LONGEST_CLIP = 600.0


def picture_name(event: Event) -> str:
    return f"events/{event.id}.jpg"


def plain_name(event: Event) -> str:
    return f"events/{event.id}-plain.jpg"


def clip_name(event: Event) -> str:
    return f"events/{event.id}.mp4"


def clip_span(event: Event) -> tuple[float, float]:
    """The event with a margin either side or, if that is too long, the part round its best moment."""
    start, end = event.start - CLIP_MARGIN, event.end + CLIP_MARGIN
    if end - start > LONGEST_CLIP:
        start = max(start, event.peak - LONGEST_CLIP / 2)
    return start, min(end, start + LONGEST_CLIP)


class Pictures:
    def __init__(self, folder: Path, watcher: Watcher, render: bool) -> None:
        self._folder, self._render = folder, render
        self._overlay = Overlay(watcher.camera.zones, watcher.job.models.behaviours.classes)
        self._video: VideoWriter | None = None
        self._ended: list[Event] = []

    def add(self, result: Result) -> None:
        time, events = result.frame.time, [*result.ongoing, *result.events]
        if result.bodies is not None:
            self._overlay.follow(time, result.people)
        for event in events:
            if event.peak == round(time, 3):
                (self._folder / "events").mkdir(exist_ok=True)
                write_whole(self._folder / picture_name(event), jpeg(self._draw(result, [event])))
                write_whole(self._folder / plain_name(event), jpeg(result.frame.image))
        if self._render:
            image = self._draw(result, events)
            self._video = self._video or VideoWriter(self._folder / VIDEO_FILE, size_of(image))
            self._video.write(image, time)
            self._ended += result.events

    def close(self) -> None:
        if self._video:
            self._video.close()
            for event in self._ended:
                with replacing(self._folder / clip_name(event)) as partial:
                    cut_clip(self._folder / VIDEO_FILE, partial, *clip_span(event))

    def _draw(self, result: Result, events: Sequence[Event]) -> np.ndarray:
        frame = result.frame
        return self._overlay.draw(frame.image, frame.time, result.people, result.objects, result.motion, events)
