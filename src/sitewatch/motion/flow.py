"""Dense optical flow at a fixed working size, in pixels a second, without the camera's own movement."""

from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.crops import cut
from sitewatch.core.frame import Frame
from sitewatch.motion.settings import MotionSettings

CELL = 16
LONG_SIDE = 320
LONGEST_STEP = 1.3
"""Seconds. Pictures further apart have too little in common."""
NOISE = 2.5
"""Grey levels. Where a neighbourhood changes less, any flow is the algorithm's guess."""
STEADY, PANNING = 0.25, 25.0
"""The camera's movement is ignored below the first (pixels), and ends scoring above the second (pixels a second)."""
SETTLING = 0.6
"""Seconds for which exposure and compression are still recovering from a disturbance."""
BAND = 8
LEAST_BUSY = 64, 192
"""Still rows and columns are left out in bands, down to this size, which keeps the flow's coarse levels."""
MOSTLY = 0.7
"""When more of the picture is busy, the camera itself may be moving."""
_PIXELS = np.dstack(np.meshgrid(*2 * [np.arange(LONG_SIDE, dtype=np.float32)]))


def working_size(size: Size) -> Size:
    width, height = (max(2, round(side * LONG_SIDE / max(size) / CELL)) * CELL for side in size)
    return width, height


@dataclass(frozen=True)
class Flow:
    time: float
    thumbnail: np.ndarray
    """The picture in grey, so small that noise is averaged away."""
    velocity: np.ndarray | None
    """Per pixel of the newer picture, x and y. None after a cut, a change of light or a turn of the camera."""
    shift: tuple[float, float] = (0.0, 0.0)
    """How far the whole view moved since the picture before, as a share of its width and height."""

    def velocity_in(self, box: np.ndarray, size: Size) -> np.ndarray | None:
        """Of what moves in a box of the source picture, in its pixels a second. None if little of it does."""
        if self.velocity is None:
            return None
        scale = np.divide(self.velocity.shape[1::-1], size)
        inside = cut(self.velocity, (box.reshape(2, 2) * scale).ravel())
        step = max(1, min(inside.shape[:2]) // 8)
        inside = inside[::step, ::step].reshape(-1, 2)
        moving = inside[inside.any(1)]
        return np.sort(moving, axis=0)[len(moving) // 2] / scale if len(moving) > len(inside) / 4 else None


def lucas_kanade(first: np.ndarray, second: np.ndarray, window: int = 9, levels: int = 3) -> np.ndarray:
    """Paper 2's flow (section 5.1), at every pixel and from coarse to fine."""
    flow = np.zeros((*first.shape, 2), np.float32)
    if levels > 1:
        coarse = lucas_kanade(cv2.pyrDown(first), cv2.pyrDown(second), window, levels - 1)
        flow += 2 * cv2.resize(cv2.blur(coarse, (3, 3)), first.shape[::-1])
    fx, fy = (cv2.Sobel(first, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    ft = _pulled_back(second, flow).astype(np.float32) - first
    xx, xy, yy, xt, yt = (
        cv2.blur(product, (window, window)) for product in (fx * fx, fx * fy, fy * fy, fx * ft, fy * ft)
    )
    determinant = xx * yy - xy * xy
    solvable = determinant > 1 + 1e-3 * (xx + yy) ** 2
    return flow + np.dstack([xy * yt - yy * xt, xy * xt - xx * yt]) * (solvable / np.maximum(determinant, 1))[..., None]


class FlowMeter:
    def __init__(self, settings: MotionSettings) -> None:
        dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        dis.setFinestScale(1)
        dis.setPatchStride(4)
        self._displacement = lucas_kanade if settings.flow == "lucas-kanade" else lambda a, b: dis.calc(a, b, None)  # type: ignore[call-overload]
        self._before: tuple[np.ndarray, float] | None = None
        self._settled_at = -np.inf

    def measure(self, frame: Frame) -> Flow:
        time = frame.time
        grey = frame.grey(working_size(frame.size))
        thumbnail = cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        before = self._before
        self._before = (grey, time)
        if before is None or before[0].shape != grey.shape or not 0 < time - before[1] <= LONGEST_STEP:
            return Flow(time, thumbnail, None)
        earlier = before[0]
        seconds = time - before[1]
        change = _difference(grey, earlier)
        if change.max() <= NOISE:
            return Flow(time, thumbnail, None if time < self._settled_at else np.zeros((*grey.shape, 2), np.float32))
        velocity = np.zeros((*grey.shape, 2), np.float32)
        busy = _busy_part(change)
        if busy:
            grey, earlier, change = (each[busy[0]].take(busy[1], axis=1) for each in (grey, earlier, change))
        back = np.asarray(self._displacement(grey, earlier), np.float32)  # Backwards, to lie on the newer picture.
        camera = None if busy else _camera_movement(back, grey)
        shift = (0.0, 0.0)
        turning = False
        if camera is not None:
            x, y = -camera.mean((0, 1)) / grey.shape[::-1]
            shift = (float(x), float(y))
            turning = bool(np.abs(camera).mean() > PANNING * seconds / 2)
            change = _difference(grey, _pulled_back(earlier, camera))

        if turning or np.count_nonzero(change > 8) > velocity[..., 0].size / 2:
            self._settled_at = time + SETTLING
        if time < self._settled_at:
            return Flow(time, thumbnail, None, shift)
        # Movement is a change that the flow explains. A lamp or a clock's digit is one that it does not.
        left = _difference(grey, _pulled_back(earlier, back))
        moved = (change > NOISE) & (left < np.float32(0.7) * change)
        own = (back if camera is None else back - camera) * np.float32(-1 / seconds)
        rows, columns = np.divmod(np.flatnonzero(moved), moved.shape[1])
        velocity[(busy[0][rows], busy[1][columns]) if busy else (rows, columns)] = own[rows, columns]
        return Flow(time, thumbnail, velocity, shift)


def _busy_part(change: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows and the columns in which something changed, with a margin. None if that is most of the picture."""
    changed = change > NOISE
    kept = []
    for axis, least in enumerate(LEAST_BUSY if change.shape[0] <= change.shape[1] else LEAST_BUSY[::-1]):
        bands = np.flatnonzero(changed.any(1 - axis)) // BAND
        distances = np.abs(np.arange(change.shape[axis] // BAND)[:, None] - bands).min(1)
        reach = max(1, np.sort(distances)[: least // BAND][-1])
        kept.append(np.flatnonzero((distances <= reach).repeat(BAND)))
    return (kept[0], kept[1]) if len(kept[0]) * len(kept[1]) < MOSTLY * change.size else None


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.absdiff(first, second), (5, 5))


def _pixel_grid(shape: tuple[int, ...]) -> np.ndarray:
    return _PIXELS[: shape[0], : shape[1]]


def _pulled_back(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    positions = _pixel_grid(image.shape) + np.asarray(flow, np.float32)
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _camera_movement(flow: np.ndarray, grey: np.ndarray) -> np.ndarray | None:
    """The flow that a shift, turn or zoom of the whole view accounts for, or None if the view is steady."""
    sparse = np.s_[CELL // 2 :: CELL, CELL // 2 :: CELL]
    texture = cv2.blur(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), (CELL, CELL))[sparse]
    textured = texture >= np.quantile(texture, 0.3)
    moves = flow[sparse][textured]
    if np.quantile(np.hypot(*moves.T), 0.35) < STEADY:
        return None
    grid = _pixel_grid(grey.shape)
    points = grid[sparse][textured]
    matrix, _ = cv2.estimateAffinePartial2D(points, points + moves, ransacReprojThreshold=0.7)
    return flow if matrix is None else cv2.transform(grid, matrix) - grid
