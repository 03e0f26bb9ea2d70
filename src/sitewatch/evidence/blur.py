"""Hiding who people are."""

import cv2
import numpy as np

from sitewatch.core.boxes import as_boxes, clip, sides, size_of
from sitewatch.core.footage import People

BLOTS = 4
"""What is left across a blurred patch. A mild blur can be undone."""


def heads_blurred(image: np.ndarray, people: People) -> np.ndarray:
    """Blurs the top 30% of each box with a margin, or one width of it if that is more, as for someone seated."""
    image, boxes = image.copy(), as_boxes([row[1:] for row in people]) * np.array(size_of(image) * 2)
    width, height = sides(boxes).T
    depth = np.minimum(height, np.maximum(0.3 * height, width))
    margin = 0.15 * np.minimum(width, depth) + 2
    tops = np.column_stack([boxes[:, 0] - margin, boxes[:, 1] - margin, boxes[:, 2] + margin, boxes[:, 1] + depth])
    for x1, y1, x2, y2 in clip(tops, size_of(image)).round().astype(int):
        if (patch := image[y1:y2, x1:x2]).size:
            patch[:] = cv2.resize(cv2.resize(patch, (BLOTS, BLOTS), interpolation=cv2.INTER_AREA), size_of(patch))
    return image
