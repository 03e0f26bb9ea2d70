"""From pictures to motion feature maps."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sitewatch.motion.flow import Flow, FlowMeter, working_grey
from sitewatch.motion.methods import METHODS, MethodName
from sitewatch.motion.view import edges


@dataclass(frozen=True)
class Reading:
    time: float
    flow: Flow
    features: np.ndarray | None
    """Shaped (rows, columns, directions). None while the picture is disturbed."""
    view: np.ndarray


class MotionSensor:
    def __init__(self, method: MethodName) -> None:
        self._method = METHODS[method]
        self._meter = FlowMeter(self._method.flow)
        self._maps: deque[np.ndarray] = deque(maxlen=self._method.averaged_maps)

    def read(self, image: np.ndarray, time: float) -> Reading:
        grey = working_grey(image)
        flow = self._meter.measure(grey, time)
        if flow.velocity is None:
            self._maps.clear()
            return Reading(time, flow, None, edges(grey))
        self._maps.append(self._method.features(flow.velocity))
        return Reading(time, flow, np.mean(self._maps, axis=0), edges(grey))
