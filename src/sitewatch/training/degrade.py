"""Augmentation that makes a photograph look like a site camera's picture."""

import cv2
import numpy as np

from sitewatch.core.boxes import size_of
from sitewatch.core.letterbox import resize, scaled
from sitewatch.training.recipe import Augmentation

_LEVELS = np.arange(256, dtype=np.float32)


def degraded(image: np.ndarray, settings: Augmentation, rng: np.random.Generator) -> np.ndarray:
    steps = (
        (settings.colour, _recoloured),
        (settings.grey, _grey),
        (settings.blur, _blurred),
        (settings.dim, _dim),
        (settings.noise, _noisy),
        (settings.compress, _compressed),
    )
    for chance, step in steps:
        if rng.random() < chance:
            image = step(image, rng)
    return image


def _recoloured(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    hue, saturation, value = rng.uniform(-1, 1, 3) * (4, 0.5, 0.3)
    table = np.stack([(_LEVELS + round(hue)) % 180, _LEVELS * (1 + saturation), _LEVELS * (1 + value)], axis=1)
    changed = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), table.clip(0, 255).astype(np.uint8)[None])
    return cv2.cvtColor(changed, cv2.COLOR_HSV2RGB)


def _grey(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Makes grey from any mix of the channels, since infrared light does not rank colours as the eye does."""
    return cv2.transform(image, np.tile(rng.dirichlet([2, 2, 2]), (3, 1)))


def _blurred(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        return cv2.blur(image, (int(rng.choice([3, 5, 7])), 1))  # Sideways movement.
    size = size_of(image)
    return resize(resize(image, scaled(size, rng.uniform(0.3, 0.8))), size)


def _dim(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    table = 255 * rng.uniform(0.35, 0.8) * (_LEVELS / 255) ** rng.uniform(0.8, 1.5) + rng.uniform(0, 25)
    grain = rng.integers(0, rng.integers(2, 16), image.shape, dtype=np.uint8)
    return cv2.add(cv2.LUT(image, table.astype(np.uint8)), grain)


def _noisy(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = rng.uniform(2, 12) * rng.standard_normal(image.shape, np.float32)
    return cv2.add(image, noise, dtype=cv2.CV_8U)


def _compressed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 60))])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
