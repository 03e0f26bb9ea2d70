"""The one reading of a picture file: upright 8-bit RGB, for labelling, training and detecting alike."""

import os
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from sitewatch.core.boxes import Size
from sitewatch.core.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".jfif", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp", ".avif"}
)
QUARTER_TURNS = {5, 6, 7, 8}
"""EXIF orientations that swap width and height."""
_NUMBER = re.compile(r"\d+")
warnings.simplefilter(
    "ignore", Image.DecompressionBombWarning
)  # Pillow refuses at twice that size, which is our limit.


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as picture:
            yield picture
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not a picture in a known format") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_image(path: Path) -> np.ndarray:
    with _opened(path) as picture:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith("I"):  # Pillow would clip 16-bit grey to white, not scale it.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return np.asarray(upright.convert("RGB"))


def read_size(path: Path) -> Size:
    """Gives the size that `read_image` gives, from the header alone."""
    with _opened(path) as picture:
        width, height = picture.size
        turned = picture.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
    return (height, width) if turned else (width, height)


def read_orientation(path: Path) -> int:
    with _opened(path) as picture:
        return picture.getexif().get(ExifTags.Base.Orientation, 1)


def jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def files_under(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Gives the visible files of these kinds in a folder and below it, with `2.jpg` before `10.jpg`."""
    found = []
    waiting = [folder]
    while waiting:
        parent = waiting.pop()
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(parent) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(parent / entry.name)
                elif os.path.splitext(entry.name)[1].lower() in suffixes and _is_file(entry):  # noqa: PTH122
                    found.append((_NUMBER.sub(lambda digits: digits[0].zfill(24), entry.path), parent / entry.name))
    return [path for _, path in sorted(found)]


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A folder's listing tells this without a look at each file, except for a link, which may lead nowhere."""
    return Path(entry).is_file() if entry.is_symlink() else entry.is_file()
