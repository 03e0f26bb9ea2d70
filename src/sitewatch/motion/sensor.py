"""From pictures to motion feature maps."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sitewatch.core.frame import Frame
from sitewatch.motion.features import DIRECTIONS
from sitewatch.motion.flow import CELL, Flow, FlowMeter, working_size
from sitewatch.motion.methods import METHODS, MethodName
from sitewatch.motion.view import edges, patches_of


@dataclass(frozen=True)
class Reading:
    time: float
    flow: Flow
    features: np.ndarray | None
    """Shaped (rows, columns, directions). None while the picture is disturbed."""
    view: np.ndarray
    patches: np.ndarray
    """The picture in grey, so small that noise is averaged away."""


class MotionSensor:
    def __init__(self, method: MethodName) -> None:
        self._method = METHODS[method]
        self._meter = FlowMeter(self._method.flow)
        self._maps: deque[np.ndarray] = deque(maxlen=self._method.averaged_maps)

    def read(self, frame: Frame) -> Reading:
        grey = frame.grey(working_size(frame.size))
        flow, patches, features = self._meter.measure(grey, frame.time), patches_of(grey), None
        if flow.velocity is None:
            self._maps.clear()
        else:
            still = np.zeros((*np.floor_divide(grey.shape, CELL), DIRECTIONS), np.float32)
            self._maps.append(self._method.features(flow.velocity) if flow.velocity.any() else still)
            features = np.mean(self._maps, axis=0)
        return Reading(frame.time, flow, features, edges(patches), patches)
