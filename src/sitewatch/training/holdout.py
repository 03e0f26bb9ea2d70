"""Chooses the pictures that are set aside for validation, when a recipe names none."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sitewatch.datasets.fingerprints import place_in_series


def held_out(image: Path, share: float) -> bool:
    """Decides by a picture's name, so new data moves none across, and Roboflow's `.rf.` copies of one stay together."""
    return _hash(image.stem.partition(".rf.")[0]) < share * 2**32


def set_aside(images: Iterable[Path], share: float) -> set[Path]:
    """Neighbouring frames are near copies, so a video is set aside whole. If each is too long, one's end is."""
    chosen = set()
    videos: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for image in set(images):
        place = place_in_series(image)
        if place.is_video:
            videos[f"{image.parent.parent.name}/{image.parent.name}/{place.series}"].append((place.number, image))
        elif held_out(image, share):
            chosen.add(image)

    wanted = math.ceil(share * sum(map(len, videos.values())))
    frames: list[tuple[int, Path]] = []
    for name in sorted(videos, key=_hash):
        if len(frames) < wanted and len(frames) + len(videos[name]) <= 3 * wanted:
            frames += videos[name]
    if videos and not frames:
        longest = max(videos, key=lambda name: len(videos[name]))
        frames = sorted(videos[longest])[-wanted:]
    return chosen | {image for _, image in frames}


def _hash(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))
