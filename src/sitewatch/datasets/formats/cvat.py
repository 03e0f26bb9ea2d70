"""CVAT's own XML, for images and for video."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Label
from sitewatch.datasets.formats.collector import Collector, box_of, number


def read_cvat(path: Path, root: Element, into: Collector) -> None:
    into.declare(name.text.strip() for name in root.findall("meta/*/labels/label/name") if name.text)
    for image in root.findall("image"):
        with into.trying(f"{path}: {image.get('name')}"):
            labels = [_label(shape, shape) for shape in image if shape.tag in ("box", "polygon")]
            size = int(number(image.get("width", "0"), "width")), int(number(image.get("height", "0"), "height"))
            into.add(path, image.get("name", ""), labels, size)

    frames = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if shape.tag in ("box", "polygon") and shape.get("outside") != "1":
                frames[int(number(shape.get("frame"), "frame"))].append(_label(shape, track))
    for frame, labels in sorted(frames.items()):
        with into.trying(path):
            into.add(path, f"frame_{frame:06}", labels)


def _label(shape: Element, owner: Element) -> Label:
    if not (name := owner.get("label")):
        raise InputError("a shape has no label")
    if shape.tag == "box":
        box = box_of(shape.get(corner) for corner in ("xtl", "ytl", "xbr", "ybr"))
    else:
        points = [point.partition(",") for point in shape.get("points", "").split(";")]
        xs, ys = ([number(point[part], "a point") for point in points] for part in (0, 2))
        box = min(xs), min(ys), max(xs), max(ys)
    attributes = {each.get("name", "").lower(): (each.text or "").strip() for each in shape.findall("attribute")}
    track_id = int(number(owner.get("id"), "id")) if owner.tag == "track" else None
    return Label(name, box, attributes.get("difficult") == "true", track_id, attributes.get("behaviour", ""))
