"""Where the unusual motion is, to the pixel, and what is unusual about it."""

from collections.abc import Sequence

import cv2
import numpy as np

from sitewatch.core.boxes import Size, as_box
from sitewatch.core.crops import cut
from sitewatch.core.observations import MotionScore, Track
from sitewatch.motion.features import HEADINGS
from sitewatch.motion.flow import CELL
from sitewatch.motion.normal import Normal

GLOBAL_SHARE_OF_PICTURE = 0.04
GLOBAL_SHARE_OF_MOVEMENT = 0.4
"""Motion is global when the unusual cells are both these shares, and are not all one person's."""


def located(
    score: MotionScore, distances: np.ndarray, velocity: np.ndarray, size: Size, people: Sequence[Track]
) -> MotionScore:
    """The score with its top region, heat map, scope and the people involved."""
    speed = np.hypot(velocity[..., 0], velocity[..., 1])
    cells = distances >= min(score.threshold, 0.7 * distances.max())
    near = _to_pixels(cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8))).astype(bool)
    suspects = speed[_to_pixels(cells) & (speed > 0)]
    if not len(suspects):
        return score
    fast = (near & (speed >= 0.6 * np.quantile(suspects, 0.75))).astype(np.uint8)
    mask = cv2.morphologyEx(fast, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    heat = mask * _to_pixels(cv2.dilate(distances, np.ones((3, 3), np.uint8))) / np.float32(score.threshold)

    count, blobs, bounds, _ = cv2.connectedComponentsWithStats(mask)
    weights = np.bincount(blobs.ravel(), (mask * _to_pixels(distances) ** 2).ravel(), count)
    x, y, width, height = bounds[1 + weights[1:].argmax(), :4]
    to_source = np.divide(size * 2, mask.shape[::-1] * 2)
    box = np.array([x, y, x + width, y + height]) * to_source

    windows = [cut(mask, np.array(person.box) / to_source) for person in people]
    involved = tuple(person.id for person, window in zip(people, windows, strict=True) if window.mean() > 0.15)
    unusual, moving = (distances >= score.threshold).sum(), (distances > 0.15 * score.threshold).sum()
    wide = unusual >= max(GLOBAL_SHARE_OF_PICTURE * distances.size, GLOBAL_SHARE_OF_MOVEMENT * moving)
    if wide and not any(window.sum() > 0.7 * mask.sum() for window in windows):
        rows, columns = np.nonzero(mask)
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) * to_source
        return MotionScore(score.score, score.threshold, as_box(box), "global", heat=heat, track_ids=involved)
    return MotionScore(score.score, score.threshold, as_box(box), "local", heat=heat, track_ids=involved)


def reason(score: MotionScore, distances: np.ndarray, features: np.ndarray, normal: Normal, relative: bool) -> str:
    """In plain words, from the few most unusual cells."""
    subject = "widespread movement" if score.scope == "global" else "movement"
    if not relative:
        return f"{subject} unlike what is normal here"
    top = np.unravel_index(np.argsort(distances, axis=None)[-3:], distances.shape)
    times_usual = float((features[top].max(1) / normal.speeds[top]).mean())
    heading, usual_heading = features[top].sum(0) @ HEADINGS, normal.centres[top].sum((0, 1)) @ HEADINGS
    one_way = np.hypot(*usual_heading) > 0.5 * normal.centres[top].sum()
    against = one_way and heading @ usual_heading < 0
    if normal.experience[top].max() < 10:
        return f"{subject} where there is usually none"
    if times_usual >= 1.25:
        pace = f"{subject} at {times_usual:.1f} times the usual speed here"
        return f"{pace}, against the usual direction" if against else pace
    return f"{subject} against the usual direction here" if against else f"{subject} in a direction unusual here"


def heights_by_cell(bodies: np.ndarray, size: Size, grid: tuple[int, ...]) -> np.ndarray:
    """Per cell, the height in working pixels of the tallest person on or beside it."""
    heights = np.zeros(grid, np.float32)
    for box in bodies * np.divide(grid[::-1] * 2, size * 2):
        covered = cut(heights, box + np.array([-1, -1, 2, 2]))
        # Someone half out of the picture, or seated, is taller than their box.
        np.maximum(covered, CELL * max(box[3] - box[1], 1.5 * (box[2] - box[0])), out=covered)
    return heights


def _to_pixels(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(CELL, axis=0).repeat(CELL, axis=1)
