"""Augmentation that moves pixels and boxes together: zoom, shift, tilt, mirror and mosaic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sitewatch.core.boxes import Size, area, centres, clip, from_centres, sides, size_of
from sitewatch.core.letterbox import PADDING_GREY, resize, scaled
from sitewatch.training.corpus import Truth
from sitewatch.training.recipe import Augmentation

MOSAIC_ZOOM = 0.6
LEAST_VISIBLE = 0.3
LEAST_LONG_SIDE = 10
"""An object that is cut or shrunk past these limits is ignored: neither a target nor background."""


@dataclass(frozen=True)
class LabelledImage:
    image: np.ndarray
    truth: Truth


def placed(picture: LabelledImage, canvas: Size, settings: Augmentation, rng: np.random.Generator) -> LabelledImage:
    """Puts the picture on a canvas, at a random size and place."""
    return _warped(picture, canvas, max(canvas), settings, rng)


def mosaic(
    pictures: Sequence[LabelledImage], canvas: Size, settings: Augmentation, rng: np.random.Generator
) -> LabelledImage:
    """Joins parts of four pictures round a random point."""
    width, height = canvas
    x, y = (round(side * rng.uniform(0.3, 0.7)) for side in canvas)
    image = np.empty((height, width, 3), np.uint8)
    truths = []
    quarters = (0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)
    for picture, (x1, y1, x2, y2) in zip(pictures, quarters, strict=True):
        part = _warped(picture, (x2 - x1, y2 - y1), MOSAIC_ZOOM * max(canvas), settings, rng)
        image[y1:y2, x1:x2] = part.image
        truths.append(replace(part.truth, boxes=part.truth.boxes + np.array([x1, y1, x1, y1], np.float32)))
    presences = np.array([truth.presence for truth in truths])
    return LabelledImage(
        image,
        Truth(
            np.concatenate([truth.boxes for truth in truths]),
            np.concatenate([truth.classes for truth in truths]),
            np.concatenate([truth.ignored for truth in truths]),
            np.all([truth.boxed for truth in truths], axis=0),
            np.where((presences == 1).any(0), 1, presences.max(0)),
        ),
    )


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _warped(
    picture: LabelledImage, canvas: Size, long_side: float, settings: Augmentation, rng: np.random.Generator
) -> LabelledImage:
    image = picture.image
    truth = picture.truth
    size = np.array(size_of(picture.image))
    scale = long_side / size.max() * _log_uniform(rng, *settings.zoom)
    stretch = _log_uniform(rng, 1 / (1 + settings.stretch), 1 + settings.stretch)
    scales = scale * np.array([stretch**0.5, stretch**-0.5])

    # The point of the picture that lands in the middle. Where only a part fits, lean towards an object.
    slack = np.abs(size - canvas / scales) / 2
    middle = size / 2 + rng.uniform(-slack, slack)
    if len(targets := truth.boxes[~truth.ignored]) and rng.random() < 0.7:
        near = centres(rng.choice(targets)) + rng.uniform(-0.3, 0.3, 2) * canvas / scales
        middle = np.where(size * scales > canvas, near.clip(size / 2 - slack, size / 2 + slack), middle)

    tilt = math.radians(rng.uniform(-settings.rotate, settings.rotate))
    if settings.turn and rng.random() < settings.turn:
        tilt = rng.choice([-1, 1]) * rng.triangular(0, math.pi / 2, math.pi)  # Most often near a quarter turn.
    mirror = [-1 if rng.random() < settings.mirror else 1, 1]
    linear = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]]) * scales * mirror
    shift = np.array(canvas) / 2 - linear @ middle

    if scale < 0.5:  # Warping alone would alias.
        image = resize(image, scaled(size_of(image), 1.5 * scale))
    of_pixels = linear * size / size_of(image)
    matrix = np.column_stack([of_pixels, shift + of_pixels.sum(1) / 2 - 0.5])  # OpenCV counts pixel centres.
    image = cv2.warpAffine(image, matrix, canvas, borderValue=(PADDING_GREY,) * 3)

    # A tilted box is taken as the box round its ellipse; the box round its corners is too loose.
    whole = from_centres(centres(truth.boxes) @ linear.T + shift, np.sqrt(sides(truth.boxes) ** 2 @ linear.T**2))
    return LabelledImage(image, visible_part(truth, whole.astype(np.float32), canvas))


def visible_part(truth: Truth, moved: np.ndarray, canvas: Size) -> Truth:
    """Gives the truth of a canvas on which the boxes now lie at `moved`, perhaps over its edge."""
    boxes = clip(moved, canvas)
    too_little = (area(boxes) < LEAST_VISIBLE * area(moved)) | (sides(boxes).max(1) < LEAST_LONG_SIDE)
    left = replace(truth, boxes=boxes, ignored=truth.ignored | too_little).keeping(sides(boxes).min(1) > 1)
    every = np.arange(len(truth.presence))
    lost = np.isin(every, truth.classes[~truth.ignored]) & ~np.isin(every, left.classes[~left.ignored])
    return replace(left, presence=np.where(lost, np.nan, truth.presence))
