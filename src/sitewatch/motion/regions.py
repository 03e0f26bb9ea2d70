"""Where the unusual motion is, to the pixel, and what is unusual about it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from sitewatch.core.boxes import Size, as_box
from sitewatch.core.crops import cut
from sitewatch.core.scene import Reading, Scope, Track
from sitewatch.motion.features import HEADINGS
from sitewatch.motion.flow import CELL, working_size
from sitewatch.motion.normal import Normal

GLOBAL_SHARE_OF_PICTURE = 0.02
GLOBAL_SHARE_OF_THINGS = 0.5
"""Motion is global only when the unusual cells are both of these shares."""
ONE_THING = 0.75
"""Nor is it global when this share of the unusual pixels is one near person, or one vehicle."""
RIGID = 0.3
"""The velocities within one vehicle spread by less than this share of their size."""


def located(
    reading: Reading,
    threshold: float,
    distances: np.ndarray,
    velocity: np.ndarray,
    size: Size,
    people: Sequence[Track],
    relative: bool,
) -> Reading:
    """The score with its top region, heat map, scope and the people involved."""
    speed = np.hypot(velocity[..., 0], velocity[..., 1])
    cells = distances >= min(threshold, 0.7 * distances.max())
    near = _to_pixels(cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8))).astype(bool)
    suspects = speed[_to_pixels(cells) & (speed > 0)]
    if not len(suspects):
        return reading
    fast = (near & (speed >= 0.6 * np.quantile(suspects, 0.75))).astype(np.uint8)
    mask = cv2.morphologyEx(fast, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    heat = mask * _to_pixels(cv2.dilate(distances, np.ones((3, 3), np.uint8))) / np.float32(threshold)

    count, blobs, bounds, _ = cv2.connectedComponentsWithStats(mask)
    weights = np.bincount(blobs.ravel(), (mask * _to_pixels(distances) ** 2).ravel(), count)
    x, y, width, height = bounds[1 + weights[1:].argmax(), :4]
    to_source = np.divide(size * 2, mask.shape[::-1] * 2)
    box = np.array([x, y, x + width, y + height]) * to_source

    windows = [cut(mask, np.array(person.box) / to_source) for person in people]
    involved = tuple(person.id for person, window in zip(people, windows, strict=True) if window.mean() > 0.15)
    scope: Scope = "local"
    largest = blobs == 1 + bounds[1:, cv2.CC_STAT_AREA].argmax()
    one_vehicle = largest.sum() > ONE_THING * mask.sum() and _rigid(velocity[largest & (fast > 0)])
    one_person = any(window.sum() > ONE_THING * mask.sum() for window in windows)
    if _widespread(distances if relative else distances / threshold) and not (one_vehicle or one_person):
        rows, columns = np.nonzero(mask)
        scope = "global"
        box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) * to_source
    return replace(reading, box=as_box(box), label=scope, heat=heat, track_ids=involved)


def _widespread(levels: np.ndarray) -> bool:
    """Whether much of what moves is out of the ordinary, which begins at a level of 1.

    Separate things are counted, and not their area, or a cart would outweigh all who walk on round it.
    """
    count, things = cv2.connectedComponents((levels > 0.3).astype(np.uint8), connectivity=4)
    unusual = things[levels >= 1]
    return len(unusual) >= GLOBAL_SHARE_OF_PICTURE * levels.size and (
        len(set(unusual)) >= GLOBAL_SHARE_OF_THINGS * (count - 1)
    )


def _rigid(velocities: np.ndarray) -> bool:
    return velocities.var(0).sum() < RIGID**2 * (velocities**2).sum(1).mean()


def reason(distances: np.ndarray, features: np.ndarray, normal: Normal, relative: bool) -> str:
    """What is unusual about the few most unusual cells, in plain words that follow the word movement."""
    if not relative:
        return "unlike what is normal here"
    top = np.unravel_index(np.argsort(distances, axis=None)[-3:], distances.shape)
    times_usual = float((features[top].max(1) / normal.speeds[top]).mean())
    heading = features[top].sum(0) @ HEADINGS
    usual_heading = normal.centres[top].sum((0, 1)) @ HEADINGS
    one_way = np.hypot(*usual_heading) > 0.5 * normal.centres[top].sum()
    against = one_way and heading @ usual_heading < 0
    if normal.experience[top].max() < 10:
        return "where there is usually none"
    if times_usual >= 1.25:
        pace = f"at {times_usual:.1f} times the usual speed here"
        return f"{pace}, against the usual direction" if against else pace
    return "against the usual direction here" if against else "in a direction unusual here"


def heights_by_cell(bodies: np.ndarray, size: Size) -> np.ndarray:
    """Per cell, the height in working pixels of the tallest person on or beside it."""
    grid = tuple(side // CELL for side in reversed(working_size(size)))
    heights = np.zeros(grid, np.float32)
    for box in bodies * np.divide(grid[::-1] * 2, size * 2):
        covered = cut(heights, box + np.array([-1, -1, 2, 2]))
        # Someone half out of the picture, or seated, is taller than their box.
        np.maximum(covered, CELL * max(box[3] - box[1], 1.5 * (box[2] - box[0])), out=covered)
    return heights


def _to_pixels(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(CELL, axis=0).repeat(CELL, axis=1)
