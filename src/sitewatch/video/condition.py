"""Whether a camera that sends pictures can really see."""

import zlib
from collections import deque

import cv2
import numpy as np

from sitewatch.core.frame import STILL, Frame
from sitewatch.video.masks import Masks, black_out

_SMALL = (80, 60)
LEAST_DETAIL = 2.0
"""Grey levels. A view with less on 95% of it shows nothing, whatever clock or name is burnt into the rest."""
FROZEN_SECONDS = 20.0
_REMEMBERED = 600


class Condition:
    def __init__(self) -> None:
        self._reference = np.zeros(_SMALL[::-1], np.float32)
        self._pictures: deque[int] = deque(maxlen=_REMEMBERED)
        self._alive_at = 0.0

    def fault(self, frame: Frame, masks: Masks) -> str | None:
        grey = frame.grey(_SMALL).astype(np.float32)
        # An empty room is still too, but its sensor noise never repeats. A frozen picture, encoded again, does.
        picture = zlib.crc32(frame.image[::4].tobytes())
        if picture not in self._pictures or np.abs(grey - self._reference).max() > STILL:
            self._reference, self._alive_at = grey, frame.time
            self._pictures.append(picture)
        if _detail(grey, masks) < LEAST_DETAIL:
            return "covered, dark or blinded: its picture shows nothing"
        if frame.time - self._alive_at > FROZEN_SECONDS:
            return "frozen: it repeats one picture"
        return None


def _detail(grey: np.ndarray, masks: Masks) -> float:
    clear = cv2.erode(black_out(np.ones(grey.shape, np.uint8), masks), np.ones((11, 11), np.uint8)) > 0
    if not clear.any():
        return np.inf
    return float(np.quantile(np.abs(grey - cv2.GaussianBlur(grey, (9, 9), 2))[clear], 0.95))
