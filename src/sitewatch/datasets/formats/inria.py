"""INRIA Person's "PASCAL Annotation Version 1.00": a text file for each picture."""

import re
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Label
from sitewatch.datasets.formats.collector import Collector, box_of, read_bytes

_PAIR = r"\(\s*(\S+?)\s*,\s*(\S+?)\s*\)"


def read_inria(path: Path, into: Collector) -> None:
    text = read_bytes(path).decode("latin-1").replace("\r", "\n")
    picture = re.search(r'Image filename\s*:\s*"(.+)"', text)
    size = re.search(r":\s*(\d+) x (\d+) x", text)
    boxes = re.findall(rf'Bounding box for object \d+ "(?:PAS)?(.+?)".*:\s*{_PAIR}\s*-\s*{_PAIR}', text)
    if not picture or not size or len(boxes) != text.count("Bounding box for"):
        raise InputError("it lacks the picture's name or size, or a box is malformed")
    labels = [Label(name, box_of(corners)) for name, *corners in boxes]
    into.add(path, picture[1], labels, (int(size[1]), int(size[2])))
