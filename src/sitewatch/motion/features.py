"""The motion feature map: eight numbers for each cell of the picture, one per direction."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.shapes import Polygon, black_out
from sitewatch.motion.flow import CELL, Flow
from sitewatch.motion.settings import MotionSettings
from sitewatch.motion.view import edges

DIRECTIONS = 8
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
HEADINGS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)
PAPER_STEP = 0.1
"""Seconds. The paper's speeds are pixels a frame, and are taken to mean frames this far apart."""


@dataclass(frozen=True)
class MotionSample:
    """One frame's movement, as the model of normal takes it."""

    time: float
    velocity: np.ndarray | None
    features: np.ndarray | None
    """Shaped (rows, columns, directions). Both are None while the picture is disturbed."""
    view: np.ndarray
    """What the camera is pointed at, for `same_view`."""


class FeatureMapper:
    def __init__(self, settings: MotionSettings) -> None:
        self._features = directed_speeds if settings.relative else influence_map
        self._maps: deque[np.ndarray] = deque(maxlen=settings.averaged_maps)

    def sample(self, flow: Flow, ignored: Collection[Polygon] = ()) -> MotionSample:
        """Movement in the `ignored` areas is left out."""
        if flow.velocity is None:
            self._maps.clear()
            return MotionSample(flow.time, None, None, edges(flow.thumbnail))
        velocity = black_out(flow.velocity.copy(), ignored) if ignored else flow.velocity
        still = np.zeros((*np.floor_divide(velocity.shape[:2], CELL), DIRECTIONS), np.float32)
        self._maps.append(self._features(velocity) if velocity.any() else still)
        return MotionSample(flow.time, velocity, np.mean(self._maps, axis=0), edges(flow.thumbnail))


def _block_means(values: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(values, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)


def _by_cell(blocks: np.ndarray, side: int) -> np.ndarray:
    """From (block rows, block columns, directions) to (cell rows, cell columns, directions, blocks of the cell)."""
    per = CELL // side
    rows, columns, _ = blocks.shape
    cells = blocks.reshape(rows // per, per, columns // per, per, DIRECTIONS)
    return cells.transpose(0, 2, 4, 1, 3).reshape(rows // per, columns // per, DIRECTIONS, per * per)


def directed_speeds(velocity: np.ndarray, side: int = 4) -> np.ndarray:
    """The speed in each direction of the faster half of a cell's blocks, in pixels a second.

    The blocks are small and are binned before they are averaged, so opposed movements do not cancel.
    """
    covered = _block_means(((velocity[..., 0] != 0) | (velocity[..., 1] != 0)).astype(np.float32), side)[..., None]
    blocks = _block_means(velocity, side) / np.maximum(covered, 1e-3) * (covered >= 0.8)
    along = blocks @ HEADINGS.T
    along *= along >= 0.6 * np.hypot(blocks[..., :1], blocks[..., 1:])
    ranked = np.sort(_by_cell(along, side), axis=3)
    return ranked[..., ranked.shape[3] // 2 :].mean(3)


def influence_map(velocity: np.ndarray, side: int = CELL // 2) -> np.ndarray:
    """Paper 2's Eq. 5-8: each moving block adds to the blocks ahead of it and within its reach."""
    blocks = _block_means(velocity, side) * PAPER_STEP
    places = np.dstack(np.meshgrid(range(blocks.shape[1]), range(blocks.shape[0]))).reshape(-1, 2) * np.float32(side)
    vectors = blocks.reshape(-1, 2)
    reaching = np.hypot(*vectors.T) > 1  # A slower block's reach ends short of its neighbours.
    vectors = vectors[reaching]
    offsets = places - places[reaching, None]
    speeds = np.hypot(*vectors.T)[:, None]
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    influenced = (distances > 0) & (distances < speeds * side) & (np.einsum("ijk,ik->ij", offsets, vectors) >= 0)
    bins = np.eye(DIRECTIONS)[(vectors @ HEADINGS.T).argmax(1)]
    histograms = (np.exp(-distances / speeds) * influenced).T @ bins
    return _by_cell(histograms.reshape(*blocks.shape[:2], DIRECTIONS), side).sum(3).astype(np.float32)
