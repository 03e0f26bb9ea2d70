"""Whether two pictures show the same scene from the same place."""

import cv2
import numpy as np

SAME_VIEW = 0.3
"""The correlation of edges from which two pictures are one view, whoever is in them and however they are lit."""


def patches_of(grey: np.ndarray) -> np.ndarray:
    return cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)


def edges(patches: np.ndarray) -> np.ndarray:
    """A small picture of where it is lighter or darker than round about."""
    small = np.log(patches.astype(np.float32) + 8)
    return np.tanh(12 * (cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 2.5)))


def same_view(a: np.ndarray, b: np.ndarray) -> bool:
    if a.shape != b.shape:
        return False
    blank = 1e-3 * a.size  # Added to both sides, so that one blank wall matches another.
    return float(((a * b).sum() + blank) / np.sqrt(((a * a).sum() + blank) * ((b * b).sum() + blank))) >= SAME_VIEW
