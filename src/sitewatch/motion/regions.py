"""Where the unusual motion is, to the pixel, and what is unusual about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sitewatch.core.boxes import Box, Size, as_box, size_of
from sitewatch.core.crops import cut
from sitewatch.core.scene import Reading, Track
from sitewatch.motion.features import HEADINGS, MotionSample
from sitewatch.motion.flow import CELL
from sitewatch.motion.normal import Normal
from sitewatch.motion.settings import MotionSettings

SEPARATION = 3
"""Two unusual places are separate if this many cells lie between them."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Location:
    strongest: Box
    extent: Box
    """The box of the strongest blob of unusual motion, and that of all of it."""
    widespread: bool
    track_ids: tuple[int, ...]
    heat: np.ndarray

    def reading(self, score: float, is_global: bool, reason: str) -> Reading:
        box, scope = (self.extent, "global") if is_global else (self.strongest, "local")
        return Reading(score, box=box, label=scope, track_ids=self.track_ids, heat=self.heat, reason=reason)


def locate(
    threshold: float,
    distances: np.ndarray,
    sample: MotionSample,
    size: Size,
    people: Sequence[Track],
    settings: MotionSettings,
) -> Location | None:
    assert sample.velocity is not None
    speed = np.hypot(sample.velocity[..., 0], sample.velocity[..., 1])
    cells = distances >= min(threshold, 0.7 * distances.max())
    speeds_there = speed[_to_pixels(cells) & (speed > 0)]
    if not len(speeds_there):
        return None
    near = _to_pixels(cv2.dilate(cells.astype(np.uint8), _NEIGHBOURS)).astype(bool)
    fast = (near & (speed >= 0.6 * np.quantile(speeds_there, 0.75))).astype(np.uint8)
    mask = cv2.morphologyEx(fast, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    heat = mask * _to_pixels(cv2.dilate(distances, _NEIGHBOURS)) / np.float32(threshold)

    count, blobs, bounds, _ = cv2.connectedComponentsWithStats(mask)
    weights = np.bincount(blobs.ravel(), (mask * _to_pixels(distances) ** 2).ravel(), count)
    to_source = np.divide(size * 2, size_of(mask) * 2)
    covered = {person: cut(mask, np.array(person.box) / to_source).mean() for person in people}
    involved = tuple(person.id for person, share in covered.items() if share > 0.15)

    # A person whom the motion mostly covers counts once, whatever their limbs do. So does each other large blob.
    runners = [np.array(person.box) / to_source for person, share in covered.items() if share > 0.5]
    areas = bounds[1:, cv2.CC_STAT_AREA]
    others = areas >= areas.max() / 8
    for box in runners:
        others[np.bincount(cut(blobs, box).ravel(), minlength=count)[1:].argmax()] = False
    movers = len(runners) + np.count_nonzero(others)
    unusual = (distances >= (1 if settings.relative else threshold)).mean()
    widespread = bool(movers >= settings.global_movers and unusual >= settings.global_share)
    strongest, extent = (
        as_box(np.array([x, y, x + width, y + height]) * to_source)
        for x, y, width, height in (bounds[1 + weights[1:].argmax(), :4], cv2.boundingRect(mask))
    )
    return Location(strongest, extent, widespread, involved, heat)


def away_from(box: Box, distances: np.ndarray, size: Size) -> np.ndarray:
    """Gives the cells' distances with those in and round a box set to zero."""
    cells = np.array(box) * np.divide(size_of(distances) * 2, size * 2)
    elsewhere = distances.copy()
    cut(elsewhere, cells + np.array([-SEPARATION, -SEPARATION, SEPARATION + 1, SEPARATION + 1]))[:] = 0
    return elsewhere


def reason(distances: np.ndarray, sample: MotionSample, normal: Normal, settings: MotionSettings) -> str:
    """Says what is unusual about the few most unusual cells, in plain words that follow the word movement."""
    features = sample.features
    if features is None or not settings.relative:
        return "unlike what is normal here"
    top = np.unravel_index(np.argsort(distances, axis=None)[-3:], distances.shape)
    times_usual = float((features[top].max(1) / normal.speeds[top]).mean())
    heading = features[top].sum(0) @ HEADINGS
    usual_heading = normal.centres[top].sum((0, 1)) @ HEADINGS
    one_way = np.hypot(*usual_heading) > 0.5 * normal.centres[top].sum()
    against = one_way and heading @ usual_heading < 0
    if normal.experience[top].max() < 10:
        return "where there is usually none"
    if times_usual < 1.25 and np.mean((normal.people_only * sample.non_person)[top]) > 0.5:
        return "of something other than a person, where usually only people move"
    if times_usual >= 1.25:
        pace = f"at {times_usual:.1f} times the usual speed here"
        return f"{pace}, against the usual direction" if against else pace
    return "against the usual direction here" if against else "in a direction unusual here"


def _to_pixels(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(CELL, axis=0).repeat(CELL, axis=1)
