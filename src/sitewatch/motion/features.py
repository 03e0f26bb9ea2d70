"""The motion feature map: eight numbers for each cell of the picture, one per direction."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from sitewatch.core.boxes import Size, sides, size_of
from sitewatch.core.crops import cut
from sitewatch.core.shapes import Polygon, black_out
from sitewatch.motion.flow import CELL, Flow, as_complex, block_sums
from sitewatch.motion.settings import MotionSettings
from sitewatch.motion.view import edges

DIRECTIONS = 8
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
HEADINGS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)
PAPER_STEP = 0.1
"""Seconds. The paper's speeds are pixels a frame, and are taken to mean frames this far apart."""
BODY_MARGIN = 3
"""Pixels of the working size by which a person's movement may reach beyond their box."""
FULL_CELL = 1 / 3
"""A thing that covers this share of a cell counts as filling it."""


@dataclass(frozen=True)
class MotionSample:
    """One frame's movement, as the model of normal takes it."""

    time: float
    view: np.ndarray
    """What the camera is pointed at, for `same_view`."""
    heights: np.ndarray
    """For each cell, the height in working pixels of the tallest person on or beside it."""
    velocity: np.ndarray | None = None
    features: np.ndarray | None = None
    """Shaped (rows, columns, directions). Both are None while the picture is disturbed."""
    non_person: np.ndarray | float = 0.0
    """For each cell, from 0 to 1, how much of it is movement outside every person's box."""
    camera_moved: bool = False


class FeatureMapper:
    def __init__(self, settings: MotionSettings) -> None:
        self._settings = settings
        self._maps: deque[np.ndarray] = deque(maxlen=settings.averaged_maps)
        self._latest: MotionSample | None = None

    def sample(self, flow: Flow, people: np.ndarray, size: Size, ignored: Collection[Polygon] = ()) -> MotionSample:
        """`people` are boxes in a picture of this `size`. Movement in the `ignored` areas is left out."""
        boxes = people * np.divide(size_of(flow.grey) * 2, size * 2)
        grid = tuple(side // CELL for side in flow.grey.shape)
        sample = MotionSample(flow.time, edges(flow.thumbnail), _heights(boxes, grid), camera_moved=any(flow.shift))
        if flow.velocity is None:
            self._maps.clear()
        else:
            velocity = black_out(flow.velocity.copy(), ignored) if ignored else flow.velocity
            features = np.zeros((*grid, DIRECTIONS), np.float32)
            if (moving := _moving(velocity)).any():
                velocity = self._along_paths(velocity, moving, flow.time)
                features = directed_speeds(velocity) if self._settings.relative else influence_map(velocity)
                sample = replace(sample, non_person=_outside(boxes, moving))
            self._maps.append(features)
            sample = replace(sample, velocity=velocity, features=np.mean(self._maps, axis=0))
        self._latest = sample
        return sample

    def _along_paths(self, velocity: np.ndarray, moving: np.ndarray, time: float) -> np.ndarray:
        """Averages each moving pixel's velocity with the one that it had where it came from."""
        latest = self._latest
        if not self._settings.velocity_lag or not latest or latest.velocity is None:
            return velocity
        seconds = time - latest.time
        height, width = moving.shape
        places = np.flatnonzero(moving)
        rows = places // width
        own = as_complex(velocity).take(places)
        x = np.rint(places - rows * width - own.real * seconds).clip(0, width - 1)
        y = np.rint(rows - own.imag * seconds).clip(0, height - 1)
        earlier = as_complex(latest.velocity).take((y * width + x).astype(np.intp))
        share = np.float32(np.exp(-seconds / self._settings.velocity_lag)) * (earlier != 0)
        smoothed = np.zeros_like(velocity)
        as_complex(smoothed).ravel()[places] = own + share * (earlier - own)
        return smoothed


def _moving(velocity: np.ndarray) -> np.ndarray:
    """Each pixel's two answers are read as one number, which is much faster than `any` along so short an axis."""
    return (velocity != 0).view(np.uint16)[..., 0] != 0


def _outside(boxes: np.ndarray, moving: np.ndarray) -> np.ndarray:
    outside = moving.astype(np.uint8)
    for box in boxes + BODY_MARGIN * np.array([-1, -1, 1, 1]):
        cut(outside, box)[:] = 0
    return np.minimum(_block_means(outside, CELL) / FULL_CELL, 1)


def _heights(boxes: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    heights = np.zeros(grid, np.float32)
    # Someone half out of the picture, or seated, is taller than their box.
    statures = (sides(boxes) * (1.5, 1)).max(1)
    cells = boxes / CELL + np.array([-1, -1, 2, 2])
    for shortest_first in statures.argsort():
        cut(heights, cells[shortest_first])[:] = statures[shortest_first]
    return heights


def _block_means(values: np.ndarray, side: int) -> np.ndarray:
    return block_sums(values, side) / side**2


def _by_cell(blocks: np.ndarray, side: int) -> np.ndarray:
    """Regroups (block rows, block columns, channels) as (cell rows, cell columns, channels, blocks of the cell)."""
    per = CELL // side
    rows, columns, channels = blocks.shape
    cells = blocks.reshape(rows // per, per, columns // per, per, channels)
    return cells.transpose(0, 2, 4, 1, 3).reshape(rows // per, columns // per, channels, per * per)


def directed_speeds(velocity: np.ndarray, side: int = 4) -> np.ndarray:
    """Gives the speed in each direction of the faster half of a cell's blocks, in pixels a second.

    The blocks are small and are binned before they are averaged, so opposed movements do not cancel.
    """
    covered = _by_cell(_block_means(_moving(velocity).view(np.uint8)[..., None], side), side)
    counted = covered >= 0.8
    busy = counted.any((2, 3))
    blocks = _by_cell(_block_means(velocity, side), side)[busy] / np.maximum(covered[busy], 1e-3) * counted[busy]
    along = HEADINGS @ blocks
    along *= along >= 0.6 * np.hypot(blocks[:, :1], blocks[:, 1:])
    along.sort()
    speeds = np.zeros((*busy.shape, DIRECTIONS), np.float32)
    speeds[busy] = along[..., along.shape[2] // 2 :].mean(2)
    return speeds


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
