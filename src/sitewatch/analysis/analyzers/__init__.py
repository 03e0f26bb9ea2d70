"""Analyzers turn pixels into signals. Each runs only while a rule needs what it provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sitewatch.config.camera import CameraConfig
from sitewatch.core.boxes import Box, as_boxes
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Signal, Track
from sitewatch.core.shapes import feet
from sitewatch.motion.flow import Flow


@dataclass(frozen=True)
class TrackedFrame:
    """A frame with all that the stages before the analyzers know about it."""

    frame: Frame
    camera: CameraConfig
    flow: Flow
    tracks: Sequence[Track]
    detected: Sequence[Track] | None
    """The tracks that were detected on this frame, with the detector's own boxes. None if it did not run."""
    bodies: np.ndarray
    """The box of everyone who may be there, tracked or not."""
    signals: Mapping[str, Signal]
    """Those of the analyzers that have already had this frame."""

    def doubted(self, signal: str) -> set[int | None]:
        return {reading.track_id for reading in self.signals.get(signal, Signal()).readings}

    @cached_property
    def people_boxes(self) -> np.ndarray:
        """The boxes of the tracks and of all the `bodies`."""
        return np.concatenate([self.bodies, as_boxes([track.box for track in self.tracks])])

    def is_watched(self, box: Box, kind: str) -> bool:
        """Says whether someone in this box stands where a rule could raise this kind of event."""
        camera = self.camera
        size = self.frame.size
        zones = (rule.zone for rule in camera.rules if rule.event_kind == kind)
        return not camera.ignores(box, size) and any(camera.in_zone(zone, size, feet(box)) for zone in zones)

    def lowest_threshold(self, kind: str, default: float) -> float:
        """Gives the score at which the first of the camera's rules of this kind would fire, if it has any."""
        return min((rule.threshold or default for rule in self.camera.rules if rule.event_kind == kind), default=np.inf)


class Analyzer(ABC):
    stage: str
    """The name under which its time is reported."""
    provides: frozenset[str]

    @abstractmethod
    def update(self, tracked: TrackedFrame) -> Mapping[str, Signal]: ...

    def warm_up(self, live: bool) -> None:  # noqa: B027
        """Loads what it can before the first frame. On a live source, nothing may be left to stall it later."""

    def finish(self) -> None:  # noqa: B027
        """Is called once the source has ended."""
