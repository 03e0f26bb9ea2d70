"""Pascal VOC XML, as labelImg writes it: one file for each picture."""

from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, indent

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset, Label
from sitewatch.datasets.formats.collector import Collector, box_of, number, read_bytes, written

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_xml(path: Path) -> Element:
    try:
        return fromstring(read_bytes(path).lstrip())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise InputError(f"{path}: not readable as XML: {error}") from None


def read_voc(path: Path, root: Element, into: Collector) -> None:
    """The picture is the one named as the file is, since `filename` is left behind when files are renamed."""
    labels = [_label(each) for each in root.findall("object")]
    size = 0, 0
    with suppress(InputError):
        size = int(number(root.findtext("size/width"), "")), int(number(root.findtext("size/height"), ""))
    stated = (root.findtext("filename") or "").strip() or path.stem
    own = (path.parent.absolute() / (path.stem + (Path(stated).suffix or ".jpg"))).as_posix()
    into.add(path, into.finder(path).find(own) or stated, labels, size, split=into.listed_split(path))


def _label(element: Element) -> Label:
    """Reads an object's own box, and not that of a `part` such as a hand."""
    name, track, behaviour, score, difficult = (
        (element.findtext(tag) or "").strip() for tag in ("name", "id", "behaviour", "score", "difficult")
    )
    if not name:
        raise InputError("an object has no name")
    box = box_of(element.findtext(f"bndbox/{corner}") for corner in _CORNERS)
    track_id = int(track) if track.isdecimal() else None
    return Label(
        name, box, difficult.lower() in ("1", "true"), track_id, behaviour, number(score, "score") if score else None
    )


def write_voc(dataset: Dataset, folder: Path) -> None:
    (folder / "annotations").mkdir()
    for sample in dataset.samples:
        root = _filled(Element("annotation"), folder="images", filename=sample.image.name)
        _filled(SubElement(root, "size"), width=sample.size[0], height=sample.size[1], depth=3)
        for label in sample.labels:
            each = _filled(SubElement(root, "object"), name=label.name, pose="Unspecified", truncated=0)
            _filled(each, difficult=int(label.ignored), id=label.id, score=label.score)
            _filled(each, behaviour=label.behaviour or (None if label.id is None else ""))
            _filled(SubElement(each, "bndbox"), **dict(zip(_CORNERS, written(label.box), strict=True)))
        indent(root)
        ElementTree(root).write(folder / "annotations" / f"{sample.image.stem}.xml", encoding="utf-8")


def _filled(element: Element, **children: object) -> Element:
    for tag, value in children.items():
        if value is not None:
            SubElement(element, tag).text = str(value)
    return element
