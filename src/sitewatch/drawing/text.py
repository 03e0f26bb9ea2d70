"""Writes text on pictures, in any script for which this machine has a font."""

from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_FACE = cv2.FONT_HERSHEY_SIMPLEX
_PIXELS_PER_SCALE = 28


@lru_cache(maxsize=1024)
def ink_of(text: str, scale: float) -> np.ndarray:
    """Gives the text's coverage, from 0 to 255, with a small margin. Letters that no font has are left out."""
    foreign = frozenset(letter for letter in text if not _is_built_in(letter))
    if foreign and (path := _font_with(frozenset(text))):
        font = ImageFont.truetype(path, max(12, round(scale * _PIXELS_PER_SCALE)))
        left, top, right, bottom = map(round, font.getbbox(text))
        sheet = Image.new("L", (right - left + 6, bottom - top + 6))
        ImageDraw.Draw(sheet).text((3 - left, 3 - top), text, 255, font)
        return np.asarray(sheet)
    return _with_built_in_font("".join(letter for letter in text if letter not in foreign), scale)


def _with_built_in_font(text: str, scale: float) -> np.ndarray:
    (width, height), _ = cv2.getTextSize(text, _FACE, scale, 1)
    return cv2.putText(
        np.zeros((height + 6, width + 6), np.uint8), text, (3, height + 2), _FACE, scale, 255, 1, cv2.LINE_AA
    )


@lru_cache(maxsize=4096)
def _is_built_in(letter: str) -> bool:
    """OpenCV draws a question mark for a letter that it lacks."""
    return letter.isascii() or not np.array_equal(_with_built_in_font(letter, 1), _with_built_in_font("?", 1))


@lru_cache(maxsize=256)
def _font_with(letters: frozenset[str]) -> str | None:
    from matplotlib import font_manager, ft2font  # They are slow to import, and seldom needed.

    for path in sorted(font_manager.findSystemFonts()):
        with suppress(RuntimeError, OSError):
            font = ft2font.FT2Font(path)
            if font.scalable and all(font.get_char_index(ord(letter)) for letter in letters):
                return path
    return None
