"""Whether two pictures show the same scene from the same place."""

import cv2
import numpy as np

SAME_VIEW = 0.3
"""The correlation of edges from which two pictures are one view, whoever is in them and however they are lit."""


def edges(thumbnail: np.ndarray) -> np.ndarray:
    """Gives a small picture of where it is lighter or darker than round about."""
    small = np.log(thumbnail.astype(np.float32) + 8)
    return np.tanh(12 * (cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 2.5)))


def same_view(a: np.ndarray, b: np.ndarray) -> bool:
    if a.shape != b.shape:
        return False
    blank = 1e-3 * a.size  # Added to both sides, so that one blank wall matches another.
    return float(((a * b).sum() + blank) / np.sqrt(((a * a).sum() + blank) * ((b * b).sum() + blank))) >= SAME_VIEW
