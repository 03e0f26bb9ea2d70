"""Turns a live camera's frames into video that may be stored."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile

from sitewatch.analysis.result import FrameResult
from sitewatch.config.camera import CameraConfig
from sitewatch.core.boxes import Size, size_of
from sitewatch.core.footage import PeopleAt
from sitewatch.core.packets import Packet
from sitewatch.drawing.overlay import shown_size
from sitewatch.evidence.snapshots import people_of
from sitewatch.video.writer import Encoder

KEYFRAME_SECONDS = 2.0


class Film:
    """Takes the camera's own packets if it may, and otherwise encodes the analysed frames."""

    def __init__(self) -> None:
        self._encoder: tuple[Size, Encoder] | None = None
        """It is there while frames are being encoded, with the size that it was made for."""

    def entries(
        self, result: FrameResult, camera: CameraConfig, own: Sequence[Packet] | None
    ) -> list[Packet | PeopleAt]:
        """Gives the video that is new with this result, and where its people are. Times are seconds since 1970."""
        packets: Sequence[Packet] = ()
        if own is not None and not camera.masks:
            packets = [
                replace(packet, format=replace(packet.format, rotate=camera.rotate, aspect=camera.aspect))
                for packet in own
            ]
            if self._encoder:  # The camera's packets cannot follow on from the encoder's.
                packets = list(dropwhile(lambda packet: not packet.keyframe, packets))
                self._encoder = None if packets else self._encoder
        elif result.new_frame:
            packets = [self._encoded(result, camera.fps)]
        entries: list[Packet | PeopleAt] = [*packets]
        if result.new_frame and result.frame:
            entries.append(PeopleAt(result.frame.time, people_of(result, result.frame.size)))
        epoch = result.scene.utc_at(0).timestamp()
        return [replace(entry, time=round(epoch + entry.time, 3)) for entry in entries]

    def _encoded(self, result: FrameResult, fps: float) -> Packet:
        frame = result.frame
        assert frame
        image = shown_size(frame.image)
        if not self._encoder or self._encoder[0] != frame.size:
            self._encoder = frame.size, Encoder(size_of(image), fps, KEYFRAME_SECONDS, threads=1)
        return self._encoder[1].encode(image, frame.time)
