"""The parts of a person that the networks are shown."""

import numpy as np

from sitewatch.core.boxes import Size, centres, clip, sides

MARGIN = 0.12


def upper_bodies(people: np.ndarray, size: Size) -> np.ndarray:
    """Gives whole-pixel windows on head, hands and chest: the top 55% of each box, or 1.3 widths if that is more.

    A narrow window is widened towards a square, since a hand that holds something often leaves the box.
    """
    width, height = sides(people).T
    height = np.minimum(height, np.maximum(0.55 * height, 1.3 * width))
    width = np.maximum(width, 0.8 * height)
    middle = (people[:, 0] + people[:, 2]) / 2
    top = people[:, 1]
    margin = MARGIN * np.minimum(width, height)
    windows = [middle - width / 2 - margin, top - margin / 2, middle + width / 2 + margin, top + height + margin / 2]
    return clip(np.stack(windows, axis=1).round(), size)


def head_of(person: np.ndarray, size: Size) -> np.ndarray:
    return _top_of(person, size, share=0.25, widths=0.7)


def torso_of(person: np.ndarray, size: Size) -> np.ndarray:
    return _top_of(person, size, share=0.6, widths=1.3)


def _top_of(person: np.ndarray, size: Size, share: float, widths: float) -> np.ndarray:
    """Gives a window on the top `share` of a box, or on so many of its `widths` if that is more.

    It is no wider than the box, so that a neighbour's clothes are not taken for this person's.
    """
    width, height = sides(person)
    depth = min(height, max(share * height, widths * width))
    x1, y1, x2, _ = person
    return clip(np.array([x1, y1 - 0.08 * depth, x2, y1 + depth]).round(), size)


def with_margin(box: np.ndarray, size: Size, margin: float) -> np.ndarray:
    """Gives a window on a box and on this share of its longer side all round."""
    return clip((box + margin * sides(box).max() * np.array([-1, -1, 1, 1])).round(), size)


def square_round(box: np.ndarray, size: Size, least: float = 0, margin: float = 0.1) -> np.ndarray:
    """Gives a square window that holds a box and a margin. It is moved, not cut, to lie within the picture."""
    side = np.minimum(max(least, (1 + 2 * margin) * sides(box).max()), size)
    corner = (centres(box) - side / 2).clip(0, size - side)
    return np.concatenate([corner, corner + side]).round()


def cut(image: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Gives the pixels in a window, at least one each way even where it lies off the picture."""
    height, width = image.shape[:2]
    x1, y1 = min(max(int(window[0]), 0), width - 1), min(max(int(window[1]), 0), height - 1)
    return image[y1 : max(int(window[3]), y1 + 1), x1 : max(int(window[2]), x1 + 1)]
