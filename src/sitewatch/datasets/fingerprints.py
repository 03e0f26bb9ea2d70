"""How pictures look: which are blurred, which are copies of each other, and which are frames of one video."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from sitewatch.core.boxes import size_of
from sitewatch.core.groups import Groups
from sitewatch.core.letterbox import resize, scaled
from sitewatch.files.images import read_image

BLURRED = 0.035
NEAR_BITS = 6
SAME_SCENE = 0.7
"""The correlation from which two pictures with consecutive names are taken for frames of one video."""
_BANDS = 4
_BAND_BITS = 16


@dataclass(frozen=True, slots=True)
class Fingerprint:
    sharpness: float
    """The strongest fine detail, against the picture's contrast. A sharp subject on a soft background is sharp."""
    hashes: tuple[int, int]
    """Perceptual, of the picture and of its mirror image."""
    outline: np.ndarray

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        grey = cv2.cvtColor(read_image(path), cv2.COLOR_RGB2GRAY)
        grey = resize(grey, scaled(size_of(grey), min(1, 400 / max(grey.shape)))).astype(np.float32)
        low, high = np.quantile(grey[::4, ::4], [0.01, 0.99])
        detail = np.quantile(np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1)), 0.995)
        small = cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA)
        outline = cv2.resize(small, (8, 8), interpolation=cv2.INTER_AREA).ravel() - small.mean()
        return cls(
            float(detail / max(high - low, 1)),
            (_hash(small), _hash(small[:, ::-1])),
            outline / (np.linalg.norm(outline) + 1e-6),
        )


def _hash(small: np.ndarray) -> int:
    waves = cv2.dct(np.ascontiguousarray(small))[:8, :8]
    return int.from_bytes(np.packbits(waves > np.median(waves)).tobytes())


def near_duplicates(fingerprints: Sequence[Fingerprint]) -> Groups:
    """Finds pictures that look alike.

    Hashes within `NEAR_BITS` agree in some band but for one bit, so few pairs are compared.
    """
    groups = Groups(len(fingerprints))
    known: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index, fingerprint in enumerate(fingerprints):
        nearest = _BANDS * _BAND_BITS
        for value in fingerprint.hashes:
            keys = ((band, part ^ (1 << bit >> 1)) for band, part in _bands(value) for bit in range(_BAND_BITS + 1))
            for other in {other for key in keys for other in known.get(key, ())}:
                distance = (value ^ fingerprints[other].hashes[0]).bit_count()
                if distance <= NEAR_BITS and (
                    value != fingerprint.hashes[0] or fingerprint.outline @ fingerprints[other].outline > 0.9
                ):
                    groups.merge(index, other)
                    nearest = min(nearest, distance)
        if nearest > 2:  # A thousand frames of a still scene must not make a million comparisons.
            for key in _bands(fingerprint.hashes[0]):
                known[key].append(index)
    return groups


def _bands(value: int) -> list[tuple[int, int]]:
    return [(band, value >> (band * _BAND_BITS) & (2**_BAND_BITS - 1)) for band in range(_BANDS)]


@dataclass(frozen=True)
class Place:
    series: str
    """A picture's name without its number."""
    number: int
    is_video: bool


def place_in_series(path: Path) -> Place:
    original = path.stem.partition(".rf.")[0]
    numbered = re.fullmatch(r"(.*?)(\d{1,18})(\D*)", original)
    series = numbered[1] + numbered[3] if numbered else original
    is_video = path.parent.name == "img1" or re.search(r"(?i)[^\W_].*(frame|[._-](mp4|avi|mov|mkv))", series)
    return Place(series, int(numbered[2]) if numbered else 0, bool(is_video))


def join_relatives(groups: Groups, paths: Sequence[Path], fingerprints: Sequence[Fingerprint]) -> None:
    """Adds what names tell: Roboflow's copies of one picture, and the frames of one video.

    A camera's photographs are numbered too, so frames must also look alike, unless the name says that they are video.
    """
    series: dict[tuple[Path, str, bool], list[tuple[int, int]]] = defaultdict(list)
    for index, path in enumerate(paths):
        place = place_in_series(path)
        series[path.parent, place.series, place.is_video].append((place.number, index))
    for (_, _, is_video), members in series.items():
        for (first_number, first), (second_number, second) in pairwise(sorted(members)):
            if (
                is_video
                or first_number == second_number
                or fingerprints[first].outline @ fingerprints[second].outline > SAME_SCENE
            ):
                groups.merge(first, second)
