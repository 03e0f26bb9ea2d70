"""The tamper check, which tells whether a camera that sends pictures can really see."""

import zlib
from collections import deque
from collections.abc import Collection

import cv2
import numpy as np

from sitewatch.analysis.analyzers import Analyzer, TrackedFrame
from sitewatch.analysis.settings import TamperSettings
from sitewatch.core.frame import NOISE_LEVEL, Frame
from sitewatch.core.scene import Reading, Signal
from sitewatch.core.shapes import Polygon, black_out

_SMALL = (80, 60)


def fault_signal(fault: str, reason: str) -> dict[str, Signal]:
    return {"camera": Signal((Reading(1.0, label=fault, reason=reason),))}


class TamperAnalyzer(Analyzer):
    stage = "tamper check"
    provides = frozenset({"camera"})

    def __init__(self, settings: TamperSettings) -> None:
        self._settings = settings
        self._reference = np.zeros(_SMALL[::-1], np.float32)
        self._checksums: deque[int] = deque(maxlen=settings.pictures_remembered)
        self._last_change = 0.0

    def update(self, tracked: TrackedFrame) -> dict[str, Signal]:
        return self.check(tracked.frame, tracked.camera.masks.values())

    def check(self, frame: Frame, masks: Collection[Polygon]) -> dict[str, Signal]:
        grey = frame.grey(_SMALL).astype(np.float32)
        if np.abs(grey - self._reference).max() > NOISE_LEVEL or self._is_new(frame):
            self._reference = grey
            self._last_change = frame.time
        if _shows_nothing(grey, masks, self._settings.min_detail):
            return fault_signal("dark", "covered, dark or blinded: its picture shows nothing")
        if frame.time - self._last_change > self._settings.frozen_seconds:
            return fault_signal("frozen", "frozen: it repeats one picture")
        return {"camera": Signal()}

    def _is_new(self, frame: Frame) -> bool:
        """An empty room is still too, but its sensor noise never repeats. A frozen picture, encoded again, does."""
        checksum = zlib.crc32(frame.image[::4].tobytes())
        if is_new := checksum not in self._checksums:
            self._checksums.append(checksum)
        return is_new


def _shows_nothing(grey: np.ndarray, masks: Collection[Polygon], min_detail: float) -> bool:
    detailed = np.abs(grey - cv2.GaussianBlur(grey, (9, 9), 2)) >= min_detail
    if masks:
        detailed = detailed[cv2.erode(black_out(np.ones(grey.shape, np.uint8), masks), np.ones((11, 11), np.uint8)) > 0]
    return np.count_nonzero(detailed) < 0.05 * detailed.size
