"""COCO JSON."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel, FiniteFloat

from sitewatch.core.boxes import as_boxes
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.images import read_size
from sitewatch.core.sample import Dataset, Sample
from sitewatch.core.settings import validated
from sitewatch.labels.paths import named_file


class _Image(BaseModel):
    id: int | str
    file_name: str


class _Category(BaseModel):
    id: int | str
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def read_coco(path: Path, images: Path | None = None) -> Dataset:
    """Read a COCO file whose pictures are in `images`, or else beside it."""
    try:
        content = validated(_File, json.loads(path.read_bytes()), path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not readable as JSON: {error}") from None
    except SettingsError as error:
        raise InputError(str(error)) from None

    class_of = {str(category.id): index for index, category in enumerate(content.categories)}
    by_image = defaultdict(list)
    for annotation in content.annotations:
        if str(annotation.category_id) not in class_of:
            raise InputError(f"{path}: a box has category {annotation.category_id}, which is not listed")
        by_image[str(annotation.image_id)].append(annotation)
    if unlisted := by_image.keys() - {str(image.id) for image in content.images}:
        raise InputError(f"{path}: a box belongs to image {min(unlisted)}, which is not listed")

    samples = []
    for image in content.images:
        annotations = by_image[str(image.id)]
        file = named_file(images or path.parent, image.file_name, path)
        boxes = as_boxes([annotation.bbox for annotation in annotations])
        boxes[:, 2:] += boxes[:, :2]
        classes = np.array([class_of[str(annotation.category_id)] for annotation in annotations], np.intp)
        crowds = np.array([annotation.iscrowd for annotation in annotations], bool)
        samples.append(Sample(file, read_size(file), boxes, classes, crowds))
    return Dataset(tuple(category.name for category in content.categories), samples)
