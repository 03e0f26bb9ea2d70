"""Anchors by k-means over box sizes (paper 1, Eq. 8)."""

from typing import Literal

import cv2
import numpy as np

from sitewatch.core.errors import InputError

MAX_RATIO = 4.0
"""A slot can stretch its anchor this far either way."""


def cluster_anchors(
    sizes: np.ndarray, count: int, distance: Literal["euclidean", "ratio"] = "ratio", seed: int = 0
) -> np.ndarray:
    """Gives `count` anchors by k-means, as widths and heights, smallest first.

    The paper's Euclidean distance spends most anchors on large boxes. `ratio` clusters logarithms, so that
    10 pixels is as far from 20 as 100 is from 200.
    """
    if not len(sizes):
        raise InputError("the labels hold no boxes")
    points = (sizes if distance == "euclidean" else np.log(sizes)).astype(np.float32)
    cv2.setRNGSeed(seed + 1)
    until = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 1e-4)
    centres = cv2.kmeans(points[:, None], min(count, len(points)), None, until, 5, cv2.KMEANS_PP_CENTERS)[2]
    anchors = np.resize(centres if distance == "euclidean" else np.exp(centres), (count, 2))
    return anchors[np.argsort(anchors.prod(1))].astype(np.float32)


def anchor_fit(sizes: np.ndarray, anchors: np.ndarray) -> float:
    """Gives the share of boxes that some anchor can reach."""
    ratios = sizes[:, None] / anchors
    return float((np.maximum(ratios, 1 / ratios).max(2).min(1) < MAX_RATIO).mean())


def anchor_overlap(sizes: np.ndarray, anchors: np.ndarray) -> float:
    """Gives the mean IoU of a box with its best anchor, when both have one centre."""
    shared = np.minimum(sizes[:, None], anchors).prod(2)
    return float((shared / (sizes.prod(1)[:, None] + anchors.prod(1) - shared)).max(1).mean())
