"""What the pipeline gives for each frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sitewatch.core.boxes import Box, as_boxes
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Reading, Scene
from sitewatch.events.event import Event
from sitewatch.motion.flow import Flow
from sitewatch.tracking.tracker import Sighting


@dataclass(frozen=True)
class Classification:
    """The behaviour scores of one tracked person on one frame."""

    track_id: int
    box: Box
    scores: Mapping[str, float] | None
    """None if the person shows too little to judge."""


@dataclass(frozen=True)
class FrameResult:
    frame: Frame | None
    """The latest frame. It is None only while a live camera has sent none at all."""
    scene: Scene
    new_frame: bool = True
    """False during a gap, and in the last result of a source, which ends its open events."""
    analysed: bool = True
    """If not, the scene's tracks are predicted, and its signals are those of the last analysed frame."""
    ongoing: Sequence[Event] = ()
    """The events that are raised and not over, as they stand so far."""
    ended: Sequence[Event] = ()
    """The events that are now over. Each appears here exactly once."""
    notes: Sequence[str] = ()
    shed: bool = False
    """Whether the detector was skipped to catch up with a live camera."""
    unraised_starts: Sequence[float] = ()
    """The start of each episode that may yet become an event."""
    sightings: Sequence[Sighting] | None = field(default=None, repr=False)
    """The detections that joined a track, or None if the detector did not run."""
    bodies: np.ndarray = field(default_factory=lambda: as_boxes([]), repr=False)
    """The box of everyone who may be there, tracked or not, so that they can be blurred later."""
    flow: Flow | None = field(default=None, repr=False)

    @property
    def earliest_unraised(self) -> float:
        return min(self.unraised_starts, default=math.inf)

    @property
    def people_boxes(self) -> np.ndarray:
        """The boxes of the tracks, and then all the `bodies`."""
        return np.concatenate([as_boxes([track.box for track in self.scene.tracks]), self.bodies])

    @property
    def motion(self) -> Reading | None:
        """None while normal motion is being learned, and on a camera with no rule for it."""
        return next(iter(self.scene.signal("motion").readings), None)

    @property
    def learning_motion(self) -> bool:
        return "motion" in self.scene.signals and not self.motion

    @property
    def fault(self) -> Reading | None:
        """Why the camera cannot see, if it cannot."""
        return next(iter(self.scene.signal("camera").readings), None)

    @property
    def classifications(self) -> list[Classification]:
        """The tracks that were examined for behaviours on this frame."""
        boxes: dict[int, Box] = {}
        scores: dict[int, dict[str, float]] = {}
        for name, signal in self.scene.signals.items() if self.analysed else ():
            for reading in signal.readings:
                if reading.track_id and reading.box:
                    boxes[reading.track_id] = reading.box
                    if reading.score is not None:
                        scores.setdefault(reading.track_id, {})[name] = reading.score
        return [Classification(track_id, box, scores.get(track_id)) for track_id, box in boxes.items()]
