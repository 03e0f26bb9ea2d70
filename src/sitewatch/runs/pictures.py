"""Writes each event's picture and, when rendering, the annotated video and each event's clip."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sitewatch.analysis.result import FrameResult
from sitewatch.core.boxes import size_of
from sitewatch.core.timecode import timecode
from sitewatch.events.event import Event
from sitewatch.events.regions import Regions
from sitewatch.evidence.snapshots import Illustrator
from sitewatch.files.atomic import write_whole
from sitewatch.files.images import jpeg
from sitewatch.runs.preroll import CLIP_MARGIN, LONGEST_CLIP, PreRollBuffer
from sitewatch.video.writer import Mp4Writer, VideoWriter

VIDEO_FILE = "annotated.mp4"


def picture_name(event: Event) -> str:
    return f"events/{event.id}.jpg"


def plain_name(event: Event) -> str:
    return f"events/{event.id}-plain.jpg"


def clip_name(event: Event) -> str:
    return f"events/{event.id}.mp4"


def clip_span(event: Event) -> tuple[float, float]:
    start = event.start - CLIP_MARGIN
    return start, min(event.end + CLIP_MARGIN, start + LONGEST_CLIP)


@dataclass
class _Clip:
    event: Event
    file: Mp4Writer
    written_until: float


class PictureWriter:
    """A clip grows while its event lasts, so a kill leaves it playable."""

    def __init__(self, folder: Path, regions: Regions, render: bool, live: bool) -> None:
        self._folder = folder
        self._regions = regions
        self._render = render
        self._live = live
        self._illustrator = Illustrator()
        self._video: VideoWriter | None = None
        self._pre_roll = PreRollBuffer()
        self._clips: dict[int, _Clip] = {}

    def add(self, result: FrameResult) -> None:
        peaking = self._illustrator.add(result)
        if not (frame := result.frame):
            return
        for event in peaking:
            marked = self._illustrator.draw(result, self._regions, [event], timecode(frame.time))
            (self._folder / "events").mkdir(exist_ok=True)
            write_whole(self._folder / picture_name(event), jpeg(marked))
            write_whole(self._folder / plain_name(event), jpeg(frame.image))
        if self._render and result.new_frame:
            image = self._illustrator.draw(result, self._regions, result.ongoing, timecode(frame.time))
            if not self._video:
                layout = "endless" if self._live else "growing"
                self._video = VideoWriter(self._folder / VIDEO_FILE, size_of(image), layout)  # type: ignore[arg-type]
            earliest_start = min([result.earliest_unraised, *(event.start for event in peaking)])
            self._pre_roll.add(self._video.write(image, frame.time), earliest_start)
        if self._video:
            self._extend_clips(result, self._video)

    @property
    def has_open_clips(self) -> bool:
        return bool(self._clips)

    def stop_rendering(self) -> None:
        """Finishes the video and the clips. Events still get their pictures."""
        self.close()
        self._render = False
        self._video = None
        self._clips = {}

    def close(self) -> None:
        with ExitStack() as files:
            for file in filter(None, [self._video, *(clip.file for clip in self._clips.values())]):
                files.callback(file.close)

    def _extend_clips(self, result: FrameResult, video: VideoWriter) -> None:
        for event in (*result.ongoing, *result.ended):
            if event.id in self._clips:
                self._clips[event.id].event = event
            elif frames := self._pre_roll.since(clip_span(event)[0]):
                file = Mp4Writer(self._folder / clip_name(event), video.size, "growing", start=frames[0].time)
                self._clips[event.id] = _Clip(event, file, frames[0].time)
                file.write(frames[0])
        open_ids = {event.id for event in result.ongoing}
        for event_id, clip in list(self._clips.items()):
            end = clip_span(clip.event)[1]
            for frame in self._pre_roll.since(clip.written_until) if clip.written_until < end else ():
                if clip.written_until < frame.time and clip.written_until < end:
                    clip.file.write(frame)
                    clip.written_until = frame.time
            if event_id not in open_ids and result.scene.time >= end:
                self._clips.pop(event_id).file.close()
