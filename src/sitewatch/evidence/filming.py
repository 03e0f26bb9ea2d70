"""Encodes a live camera's frames into its pre-roll buffer."""

from sitewatch.analysis.result import FrameResult
from sitewatch.core.boxes import size_of
from sitewatch.drawing.overlay import shown_size
from sitewatch.evidence.preroll import PreRollBuffer
from sitewatch.evidence.snapshots import people_of
from sitewatch.evidence.spool import RecordedFrame
from sitewatch.video.writer import Encoder

KEYFRAME_SECONDS = 2.0


class Film:
    def __init__(self, fps: float) -> None:
        self.pre_roll = PreRollBuffer[RecordedFrame]()
        self._fps = fps
        self._encoder: Encoder | None = None

    def add(self, result: FrameResult, earliest_start: float) -> RecordedFrame:
        """Encodes the frame unmarked, and notes where its people are, so that they can be boxed or blurred later."""
        assert result.frame
        time = result.frame.time
        image = shown_size(result.frame.image)
        self._encoder = self._encoder or Encoder(size_of(image), self._fps, KEYFRAME_SECONDS, threads=1)
        encoded = self._encoder.encode(image, time)
        people = people_of(result, self._encoder.size)
        frame = RecordedFrame(encoded.data, encoded.keyframe, time, result.scene.utc_at(time), people)
        self.pre_roll.add(frame, earliest_start)
        return frame
