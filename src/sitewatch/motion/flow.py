"""Dense optical flow at a fixed working size, in pixels a second, without changes of light or the camera's movement."""

import math
from collections import deque
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from sitewatch.core.boxes import Size, size_of
from sitewatch.core.crops import cut
from sitewatch.core.frame import Frame
from sitewatch.motion.settings import FlowSettings

CELL = 16
LONG_SIDE = 320
"""These two fix the grid of a motion file."""
_PIXELS = np.dstack(np.meshgrid(*2 * [np.arange(LONG_SIDE, dtype=np.float32)]))
_LIGHT_WINDOW = 15
"""Pixels of the thumbnail. A count of those in such a square fits in a byte."""
_BAND = 8
_SMALLEST_BUSY_PART = 64, 192
"""Still rows and columns are left out in bands, down to this size, which keeps the flow's coarse levels."""
_MOSTLY_BUSY = 0.7
"""When more of the picture is busy, the camera itself may be moving, so nothing is left out."""


def working_size(size: Size) -> Size:
    width, height = (max(2, round(side * LONG_SIDE / max(size) / CELL)) * CELL for side in size)
    return width, height


def as_complex(field: np.ndarray) -> np.ndarray:
    """Views each pixel's x and y as one number. NumPy picks those out several times faster than it does pairs."""
    return field.view(np.complex64)[..., 0]


def block_sums(values: np.ndarray, side: int) -> np.ndarray:
    """Adds up each square of a picture, channel by channel. It is several times faster than OpenCV's shrinking."""
    height, width, *channels = values.shape
    strips = values.reshape(height // side, side, -1).sum(1, dtype=values.dtype)
    adding = np.tile(np.eye(math.prod(channels), dtype=np.float32), (side, 1))
    return (strips.reshape(-1, len(adding)) @ adding).reshape(height // side, width // side, *channels)


@dataclass(frozen=True)
class Flow:
    time: float
    grey: np.ndarray
    """The picture at the working size."""
    thumbnail: np.ndarray
    """The same at a quarter of that size, at which noise is averaged away."""
    velocity: np.ndarray | None = None
    """The x and y of each pixel, and zero where nothing moves. None after a cut or while the camera turns."""
    shift: tuple[float, float] = (0.0, 0.0)
    """How far the whole view moved since the picture before, as a share of its width and height."""
    step: float = 0.0
    """The seconds over which it was measured."""

    def velocity_in(self, box: np.ndarray, size: Size) -> np.ndarray | None:
        """Gives the velocity in a box of the source picture, in its pixels a second. None if little of it moves."""
        if self.velocity is None:
            return None
        height, width = self.velocity.shape[:2]
        scale = width / size[0], height / size[1]
        inside = cut(as_complex(self.velocity), box * (scale * 2))
        step = max(1, min(inside.shape) // 8)
        inside = inside[::step, ::step]
        moving = inside[inside != 0]
        if len(moving) <= inside.size / 4:
            return None
        return np.sort((moving.real, moving.imag))[:, len(moving) // 2] / scale


class FlowMeter:
    def __init__(self, settings: FlowSettings) -> None:
        self._settings = settings
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)
        self._dis.setPatchStride(4)
        self._latest: tuple[Flow, int] | None = None
        self._frame_periods: deque[float] = deque(maxlen=200)
        self._settled_at = -np.inf

    def measure(self, frame: Frame) -> Flow:
        """Measures from the frame's own `predecessor` if it has one, and otherwise from the last that was given."""
        before = (_unmeasured(frame.predecessor), frame.predecessor.index) if frame.predecessor else self._latest
        now = _unmeasured(frame)
        self._latest = now, frame.index
        if before is None or before[0].grey.shape != now.grey.shape:
            return now
        now = replace(now, step=now.time - before[0].time)
        if not 0 < now.step <= self._settings.max_step or self._is_a_burst(now.step, frame.index - before[1]):
            return self._disturbed(now)
        flow = self._between(before[0], now)
        return replace(flow, velocity=None) if now.time < self._settled_at else flow

    def _is_a_burst(self, seconds: float, frames: int) -> bool:
        """After a stall, a stream's backlog comes faster than it was filmed, and a walk would pass for a run."""
        self._frame_periods.append(period := seconds / max(frames, 1))
        return period < median(self._frame_periods) / 2

    def _disturbed(self, flow: Flow) -> Flow:
        self._settled_at = flow.time + self._settings.settling_seconds
        return flow

    def _between(self, before: Flow, now: Flow) -> Flow:
        settings = self._settings
        grey = now.grey
        earlier = before.grey
        velocity = np.zeros((*grey.shape, 2), np.float32)
        change = _difference(grey, earlier)
        if change.max() > settings.noise and (lit := relit(earlier, before.thumbnail, now.thumbnail)) is not earlier:
            earlier = lit
            change = _difference(grey, earlier)
        if change.max() <= settings.noise:
            return replace(now, velocity=velocity)

        if busy := _busy_part(change > settings.noise):
            grey, earlier, change = (each[busy[0]].take(busy[1], axis=1) for each in (grey, earlier, change))
        backwards = self._displacement(grey, earlier)  # Backwards, so that it lies on the newer picture.
        unexplained = _difference(grey, _warped(earlier, backwards))
        if np.count_nonzero(unexplained > settings.cut_difference) > now.grey.size / 2:
            return self._disturbed(now)
        if not busy and (camera := _camera_movement(backwards, grey, settings)) is not None:
            x, y = cv2.mean(camera)[:2]
            now = replace(now, shift=(-x / grey.shape[1], -y / grey.shape[0]))
            if np.abs(camera).mean() > settings.max_pan_speed * now.step / 2:
                return self._disturbed(now)
            change = _difference(grey, _warped(earlier, camera))
            backwards -= camera

        # Movement is a change that the flow explains. A lamp or a clock's digit is one that it does not.
        moved = (change > settings.noise) & (unexplained < np.float32(settings.max_unexplained) * change)
        places = (busy[0][:, None] * now.grey.shape[1] + busy[1])[moved] if busy else np.flatnonzero(moved)
        as_complex(velocity).ravel()[places] = as_complex(backwards)[moved] * np.float32(-1 / now.step)
        return replace(now, velocity=velocity)

    def _displacement(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self._settings.method == "lucas-kanade":
            return lucas_kanade(first, second)
        return np.asarray(self._dis.calc(first, second, None), np.float32)  # type: ignore[call-overload]


def lucas_kanade(first: np.ndarray, second: np.ndarray, window: int = 9, levels: int = 3) -> np.ndarray:
    """Measures paper 2's flow (section 5.1), at every pixel and from coarse to fine."""
    flow = np.zeros((*first.shape, 2), np.float32)
    if levels > 1:
        coarse = lucas_kanade(cv2.pyrDown(first), cv2.pyrDown(second), window, levels - 1)
        flow += 2 * cv2.resize(cv2.blur(coarse, (3, 3)), first.shape[::-1])
    fx, fy = (cv2.Sobel(first, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    ft = _warped(second, flow).astype(np.float32) - first
    xx, xy, yy, xt, yt = (
        cv2.blur(product, (window, window)) for product in (fx * fx, fx * fy, fy * fy, fx * ft, fy * ft)
    )
    determinant = xx * yy - xy * xy
    solvable = determinant > 1 + 1e-3 * (xx + yy) ** 2
    flow += np.dstack([xy * yt - yy * xt, xy * xt - xx * yt]) * (solvable / np.maximum(determinant, 1))[..., None]
    return flow


def relit(earlier: np.ndarray, earlier_thumbnail: np.ndarray, thumbnail: np.ndarray) -> np.ndarray:
    """Gives an earlier picture in the light of a later one, or the very same array if the light has not changed.

    The gain at each place is the median over a wide neighbourhood, in which people are too small to count.
    """
    ratios = (thumbnail + np.float32(1)) / (earlier_thumbnail + np.float32(1))
    steps = (128 + 64 * np.log(ratios)).clip(0, 255).round().astype(np.uint8)
    # Counting shows that no median is over a step from even, in a tenth of the time that the medians take.
    if not (_is_most_somewhere(steps > 129) or _is_most_somewhere(steps < 127)):
        return earlier
    medians = cv2.medianBlur(steps, _LIGHT_WINDOW).astype(np.float32)
    gains = cv2.resize(np.exp(cv2.blur(medians - 128, (5, 5)) / 64), size_of(earlier))
    return cv2.multiply(earlier, gains, dtype=cv2.CV_8U)


def _is_most_somewhere(marked: np.ndarray) -> bool:
    window = _LIGHT_WINDOW, _LIGHT_WINDOW
    counts = cv2.boxFilter(marked.view(np.uint8), -1, window, normalize=False, borderType=cv2.BORDER_REPLICATE)
    return bool(counts.max() > _LIGHT_WINDOW**2 // 2)


def _unmeasured(frame: Frame) -> Flow:
    grey = frame.grey(working_size(frame.size))
    return Flow(frame.time, grey, cv2.resize(grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA))


def _busy_part(changed: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Gives the rows and the columns in which something changed, with a margin, unless that is most of the picture."""
    kept = []
    landscape = changed.shape[0] <= changed.shape[1]
    for axis, least in enumerate(_SMALLEST_BUSY_PART if landscape else _SMALLEST_BUSY_PART[::-1]):
        bands = np.flatnonzero(changed.any(1 - axis)) // _BAND
        distances = np.abs(np.arange(changed.shape[axis] // _BAND)[:, None] - bands).min(1)
        reach = max(1, np.sort(distances)[: least // _BAND][-1])
        kept.append(np.flatnonzero((distances <= reach).repeat(_BAND)))
    return (kept[0], kept[1]) if len(kept[0]) * len(kept[1]) < _MOSTLY_BUSY * changed.size else None


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.blur(cv2.absdiff(first, second), (5, 5))


def _warped(image: np.ndarray, displacement: np.ndarray) -> np.ndarray:
    positions = _PIXELS[: image.shape[0], : image.shape[1]] + displacement
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _camera_movement(flow: np.ndarray, grey: np.ndarray, settings: FlowSettings) -> np.ndarray | None:
    """Gives the flow that a shift, turn or zoom of the whole view accounts for, or None if the view is steady.

    A camera moves everything, so if a fair part of the scene stands still, what moves is a crowd, however large.
    """
    sparse = np.s_[CELL // 2 :: CELL, CELL // 2 :: CELL]
    texture = block_sums(np.abs(cv2.Laplacian(grey, cv2.CV_16S)), CELL)
    textured = texture > _quantile(texture, 0.3)
    moves = flow[sparse][textured]
    if len(moves) < 4 or _quantile(np.hypot(*moves.T), settings.min_still_share) < settings.min_camera_shift:
        return None
    grid = _PIXELS[: grey.shape[0], : grey.shape[1]]
    points = grid[sparse][textured]
    matrix, inliers = cv2.estimateAffinePartial2D(points, points + moves, ransacReprojThreshold=0.7)
    return None if matrix is None or inliers.mean() < settings.min_camera_share else cv2.transform(grid, matrix) - grid


def _quantile(values: np.ndarray, share: float) -> float:
    """Gives what `np.quantile` gives, which for so few values spends nearly all its time on preparing."""
    return float(np.interp(share * (values.size - 1), np.arange(values.size), np.sort(values, axis=None)))
