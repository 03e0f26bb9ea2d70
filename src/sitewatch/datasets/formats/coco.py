"""COCO JSON."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat

from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.sample import Dataset, Label
from sitewatch.core.settings import validated
from sitewatch.datasets.formats.collector import Collector, read_json, written


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Image(_Record):
    id: str
    file_name: str
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None


class _Category(_Record):
    id: str
    name: str
    supercategory: Any = None


class _Annotation(_Record):
    image_id: str
    category_id: str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool | None = False
    area: FiniteFloat | None = None
    track_id: int | None = None
    behaviour: str | None = None
    score: FiniteFloat | None = None


class _File(_Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[dict[str, Any]] = []


def read_coco(path: Path, into: Collector) -> None:
    content = read_json(path, _File, "COCO")
    names = {category.id: category.name for category in content.categories}
    if len(names) < len(content.categories) or len({image.id for image in content.images}) < len(content.images):
        raise InputError(f"{path}: two images, or two categories, have the same id")
    used = {str(annotation.get("category_id")) for annotation in content.annotations}
    groups = {str(each.supercategory) for each in content.categories if each.supercategory != each.name}
    into.declare(name for key, name in names.items() if key in used or name not in groups)
    by_image = defaultdict(list)
    for annotation in content.annotations:
        by_image[str(annotation.get("image_id"))].append(annotation)
    for image in content.images:
        with into.trying(path):
            labels = [_label(each, names, image.file_name) for each in by_image.pop(image.id, [])]
            into.add(path, image.file_name, labels, (int(image.width or 0), int(image.height or 0)))
    into.faults += [f"{path}: a box belongs to image {unlisted}, which is not listed" for unlisted in by_image]


def _label(values: dict[str, Any], names: dict[str, str], picture: str) -> Label:
    try:
        each = validated(_Annotation, values, f"a box in {picture}")
    except SettingsError as error:
        raise InputError(str(error)) from None
    if each.category_id not in names:
        raise InputError(f"a box in {picture} has category {each.category_id}, which is not listed")
    x, y, width, height = each.bbox
    box = x, y, x + width, y + height
    return Label(
        names[each.category_id], box, bool(each.iscrowd), each.track_id, each.behaviour or "", each.score, each.area
    )


def as_coco(dataset: Dataset) -> dict[str, Any]:
    """Gives a data set in COCO's form. Images and categories are numbered from 1, in order."""
    numbers = {name: number for number, name in enumerate(dataset.classes, start=1)}
    images = []
    annotations = list[dict[str, Any]]()
    for image_id, sample in enumerate(dataset.samples, start=1):
        images.append(
            {"id": image_id, "file_name": sample.image.name, "width": sample.size[0], "height": sample.size[1]}
        )
        for label in sample.labels:
            x1, y1, x2, y2 = label.box
            extras = {"track_id": label.id, "behaviour": label.behaviour or None, "score": label.score}
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": numbers[label.name],
                    "bbox": written((x1, y1, x2 - x1, y2 - y1)),
                    "area": label.area or round((x2 - x1) * (y2 - y1), 2),
                    "iscrowd": int(label.ignored),
                    **{name: value for name, value in extras.items() if value is not None},
                }
            )
    categories = [{"id": number, "name": name} for name, number in numbers.items()]
    return {"info": {}, "images": images, "categories": categories, "annotations": annotations}


def write_coco(dataset: Dataset, folder: Path) -> None:
    (folder / "annotations.json").write_text(json.dumps(as_coco(dataset)))
