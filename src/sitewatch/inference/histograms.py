"""Appearance as colour histograms: the baseline that a learned embedding must beat."""

import cv2
import numpy as np

from sitewatch.core.crops import cut

SAME_PERSON = 0.5
"""The cosine distance that two sightings of one person should stay under."""
_BANDS = 4
_LIGHTNESS_EDGES = np.array([35, 70, 115, 170])
_HUE_EDGES = np.array([120, 126, 131, 138])


def colour_histograms(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Gives a unit vector per box, from the middle of each of four bands from head to foot."""
    vectors = np.zeros((len(boxes), _BANDS * 125), np.float32)
    for vector, box in zip(vectors, boxes, strict=True):
        lab = cv2.cvtColor(cv2.resize(cut(image, box), (24, 48)), cv2.COLOR_RGB2Lab)[:, 5:-5].reshape(_BANDS, -1, 3)
        bins = 25 * _LIGHTNESS_EDGES.searchsorted(lab[..., 0]) + _HUE_EDGES.searchsorted(lab[..., 1:]) @ [5, 1]
        counts = np.bincount((bins + 125 * np.arange(_BANDS)[:, None]).ravel(), minlength=len(vector))
        vector[:] = np.sqrt(counts / counts.sum())
    return vectors
