"""Turns the shapes that labelling tools draw into upright boxes."""

import math
from collections.abc import Sequence

from sitewatch.core.boxes import Box, Size
from sitewatch.core.shapes import Point


def box_round(points: Sequence[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def turned_box(box: Box, degrees: float, about: Point) -> Box:
    """Gives the box round one that is turned clockwise about a point."""
    if not degrees:
        return box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - about[0], y - about[1]) for x in box[::2] for y in box[1::2]]
    corners = [(about[0] + x * cos - y * sin, about[1] + x * sin + y * cos) for x, y in offsets]
    return box_round([(round(x, 6), round(y, 6)) for x, y in corners])


def upright_box(box: Box, stored: Size, orientation: int) -> Box:
    """Turns a box on a photograph's stored pixels with the picture. The EXIF `orientation` is from 5 to 8."""
    width, height = stored
    corners = (box[0], box[1]), (box[2], box[3])
    return box_round(
        [(height - y if orientation in (6, 7) else y, width - x if orientation in (7, 8) else x) for x, y in corners]
    )
