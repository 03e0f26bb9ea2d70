"""CVAT's own XML, for images and for video."""

import math
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from sitewatch.core.boxes import Box
from sitewatch.core.errors import InputError
from sitewatch.core.sample import Label
from sitewatch.datasets.formats.collector import SPLITS, Collector, box_of, number
from sitewatch.datasets.formats.outlines import box_round, turned_box


def read_cvat(path: Path, root: Element, into: Collector) -> None:
    into.declare(name.text.strip() for name in root.findall("meta/*/labels/label/name") if name.text)
    for image in root.findall("image"):
        with into.trying(f"{path}: {image.get('name')}"):
            labels = [_label(shape, shape) for shape in image if shape.tag != "tag"]
            size = int(number(image.get("width", "0"), "width")), int(number(image.get("height", "0"), "height"))
            into.add(path, image.get("name", ""), labels, size, split=SPLITS.get(image.get("subset", "").lower()))
    if root.find("track") is not None:
        _read_video(path, root, into)


def _read_video(path: Path, root: Element, into: Collector) -> None:
    frames = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if shape.get("outside") != "1":
                frames[int(number(shape.get("frame"), "frame"))].append(_label(shape, track))
    for stem in into.finder(path).stems():  # Frames with nobody in them have a picture but no shape.
        if stem.startswith("frame_") and stem[6:].isdecimal():
            frames.setdefault(int(stem[6:]), [])
    for frame, labels in sorted(frames.items()):
        with into.trying(path):
            into.add(path, f"frame_{frame:06}", labels)


def _label(shape: Element, owner: Element) -> Label:
    if not (name := owner.get("label")):
        raise InputError("a shape has no label")
    attributes = {each.get("name", "").lower(): (each.text or "").strip() for each in shape.findall("attribute")}
    track_id = int(number(owner.get("id"), "id")) if owner.tag == "track" else None
    return Label(name, _box(shape), attributes.get("difficult") == "true", track_id, attributes.get("behaviour", ""))


def _box(shape: Element) -> Box:
    """Gives the upright box that holds a shape."""
    degrees = number(shape.get("rotation", "0"), "rotation")
    if shape.tag == "box":
        x1, y1, x2, y2 = box = box_of(map(shape.get, ("xtl", "ytl", "xbr", "ybr")))
        return turned_box(box, degrees, about=((x1 + x2) / 2, (y1 + y2) / 2))
    if shape.tag == "ellipse":
        x, y, across, down = box_of(map(shape.get, ("cx", "cy", "rx", "ry")), "a value")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        across, down = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
        return x - across, y - down, x + across, y + down
    if shape.tag == "mask":
        x, y, width, height = box_of(map(shape.get, ("left", "top", "width", "height")), "a value")
        return x, y, x + width, y + height
    if shape.tag == "polygon":
        points = (point.partition(",") for point in shape.get("points", "").split(";"))
        return box_round([(number(x, "a point"), number(y, "a point")) for x, _, y in points])
    raise InputError(f"a shape of the kind '{shape.tag}' has no box; export boxes, polygons, ellipses or masks")
