"""Polygons and lines that users draw on a picture. Their points are fractions of it, so they hold at any resolution."""

import math
from collections.abc import Iterable
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field

from sitewatch.core.boxes import Box, Size, size_of

Point = tuple[float, float]
Fraction = Annotated[float, Field(ge=0, le=1)]
Points = tuple[tuple[Fraction, Fraction], ...]


def in_pixels(points: Points, size: Size) -> np.ndarray:
    return np.array(points, np.float32) * np.array(size, np.float32)


def _enclosing(polygon: Points) -> Points:
    if cv2.contourArea(cv2.convexHull(in_pixels(polygon, (1000, 1000)))) < 1:
        raise ValueError("these points enclose nothing")
    return polygon


def _with_two_ends(line: Points) -> Points:
    if len(line) != 2 or math.dist(*line) < 0.001:
        raise ValueError("a line is two different points")
    return line


Polygon = Annotated[Points, Field(min_length=3, max_length=1000), AfterValidator(_enclosing)]
Segment = Annotated[Points, AfterValidator(_with_two_ends)]


def contains(polygon: Polygon, size: Size, point: Point) -> bool:
    """A point beyond the picture, as the feet of someone at its edge may be, counts as just inside the edge."""
    x, y = np.clip(point, 0.5, np.subtract(size, 0.5)).tolist()
    return cv2.pointPolygonTest(in_pixels(polygon, size), (x, y), False) >= 0


def feet(box: Box) -> Point:
    """Gives the middle of the bottom of a box, which is where a person stands."""
    return (box[0] + box[2]) / 2, box[3]


def black_out(image: np.ndarray, polygons: Iterable[Polygon]) -> np.ndarray:
    """Sets the pixels inside the polygons to zero, in place."""
    for polygon in polygons:  # One call for all of them would leave their overlaps clear.
        cv2.fillPoly(image, [(np.array(polygon) * size_of(image)).round().astype(np.int32)], (0, 0, 0))
    return image
