"""Geometry of boxes. A box is always `[x1, y1, x2, y2]`, and several are the rows of an array."""

from collections.abc import Sequence

import cv2
import numpy as np

Box = tuple[float, float, float, float]
Size = tuple[int, int]
"""Width and height in pixels."""


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def as_boxes(values: object) -> np.ndarray:
    return np.asarray(values, dtype=np.float32).reshape(-1, 4)


def as_box(row: np.ndarray) -> Box:
    """Gives one box as plain numbers, to a tenth of a pixel."""
    x1, y1, x2, y2 = (round(value, 1) for value in np.asarray(row, float).tolist())
    return x1, y1, x2, y2


def sides(boxes: np.ndarray) -> np.ndarray:
    """Gives the widths and heights."""
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def from_centres(centre: np.ndarray, side: np.ndarray) -> np.ndarray:
    return np.concatenate([centre - side / 2, centre + side / 2], axis=-1)


def enclosing(boxes: Sequence[Box]) -> Box | None:
    """Gives the smallest box that holds them all."""
    corners = as_boxes(boxes)
    return as_box(np.concatenate([corners[:, :2].min(0), corners[:, 2:].max(0)])) if boxes else None


def area(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).clip(0).prod(-1)


def clip(boxes: np.ndarray, size: Size) -> np.ndarray:
    return boxes.clip(0, np.array(size * 2, dtype=boxes.dtype))


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Gives the area that each box of `a` (rows) shares with each box of `b` (columns)."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return width.clip(0) * height.clip(0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = intersection(a, b)
    return shared / np.maximum(area(a)[:, None] + area(b) - shared, 1e-9)


def inside(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Gives the share of each box of `a` that lies in each box of `b`."""
    return intersection(a, b) / np.maximum(area(a)[:, None], 1e-9)


def holding(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Says whether each point (rows) lies in each box (columns)."""
    x, y = points.T[..., None]
    return (x >= boxes[:, 0]) & (y >= boxes[:, 1]) & (x < boxes[:, 2]) & (y < boxes[:, 3])


def nms(boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, overlap: float, most: int) -> np.ndarray:
    """Gives the indices, best first, of the boxes that no better box of their class overlaps by more than `overlap`."""
    order = np.argsort(-scores, kind="stable")
    rectangles = np.hstack([boxes[order, :2], sides(boxes[order])]).tolist()
    ranks = list(range(len(order), 0, -1))  # They stand in for the scores, of which OpenCV would drop a zero.
    kept = cv2.dnn.NMSBoxesBatched(rectangles, ranks, classes[order].astype(int).tolist(), 0, overlap)
    return order[np.asarray(kept, np.intp)[:most]]
