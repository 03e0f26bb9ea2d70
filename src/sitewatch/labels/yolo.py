"""YOLO text labels with a `data.yaml`, as Ultralytics and Roboflow lay them out."""

from pathlib import Path, PureWindowsPath

import numpy as np

from sitewatch.core.boxes import as_boxes, from_centres
from sitewatch.core.errors import InputError
from sitewatch.core.images import files_under, read_size
from sitewatch.core.sample import Dataset, Sample
from sitewatch.core.settings import read_yaml

_SPLIT_NAMES = {"val": ("val", "valid"), "valid": ("valid", "val")}
_OVERSHOOT = 0.1
"""Labelling tools leave fractions a little outside 0..1. Values further out are pixels, or a mistake."""


def read_yolo(path: Path, split: str = "train") -> Dataset:
    layout = read_yaml(path)
    names = layout.get("names") if isinstance(layout, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: 'names' must list the classes, numbered from 0")

    splits = _SPLIT_NAMES.get(split, (split,))
    entry = next((layout[name] for name in splits if layout.get(name)), None)
    if entry is None:
        raise InputError(f"{path}: it has no '{split}' split")
    samples = []
    for stated in entry if isinstance(entry, list) else [entry]:
        folder = _find_images(path, str(layout.get("path") or ""), str(stated), splits)
        labels = _labels_beside(folder)
        if not any(labels.rglob("*.txt")):
            raise InputError(f"{path}: no label files in {labels}")
        for image in files_under(folder):
            samples.append(_read_sample(image, (labels / image.relative_to(folder)).with_suffix(".txt"), len(names)))
    return Dataset(tuple(names), samples)


def _find_images(path: Path, root: str, stated: str, splits: tuple[str, ...]) -> Path:
    """The stated folder, or else the longest tail of it beside the file: these paths rarely survive a copy."""
    parts = [part for part in PureWindowsPath(stated).parts if part != ".."]
    tails = [Path(*parts[start:]) for start in range(bool(PureWindowsPath(stated).anchor), len(parts))]
    renamed = [Path(*(name if part in splits else part for part in tail.parts)) for tail in tails for name in splits]
    # A tail must still name the split, or `val/images` would be answered with every picture in `images`.
    keeping = [tail for tail in renamed if tail == tails[0] or set(tail.parts) & set(splits)]
    for folder in (*keeping, Path(root, stated)):
        if (path.parent / folder).is_dir():
            return path.parent / folder
    raise InputError(f"{path}: the folder {stated} is missing")


def _labels_beside(images: Path) -> Path:
    for folder in (images, *images.parents[:2]):
        if folder.name == "images" and folder.with_name("labels").is_dir():
            return folder.with_name("labels") / images.relative_to(folder)
    return images


def _read_sample(image: Path, labels: Path, class_count: int) -> Sample:
    try:
        lines = labels.read_text(encoding="utf-8-sig").splitlines() if labels.exists() else []
    except (OSError, UnicodeError) as error:
        raise InputError(f"{labels}: not readable as UTF-8 text: {error}") from None
    boxes, classes = [], []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                index, box = _parse_row(line, class_count)
            except ValueError as error:
                raise InputError(f"{labels}, line {number}: {error}") from None
            boxes.append(box)
            classes.append(index)
    size = read_size(image)
    in_pixels = as_boxes(boxes).clip(0, 1) * np.array(size * 2, np.float32)
    return Sample(image, size, in_pixels, np.array(classes, np.intp), np.zeros(len(classes), bool))


def _parse_row(line: str, class_count: int) -> tuple[int, np.ndarray]:
    index, *numbers = map(float, line.split())
    values = np.array(numbers)
    if index not in range(class_count):
        raise ValueError(f"class {index:g} is not one of the {class_count} in 'names'")
    if not np.all((values >= -_OVERSHOOT) & (values <= 1 + _OVERSHOOT)):
        raise ValueError("positions must be fractions of the picture, from 0 to 1")
    if len(values) == 4:
        return int(index), from_centres(values[:2], values[2:])
    if len(values) >= 6 and len(values) % 2 == 0:
        corners = values.reshape(-1, 2)
        return int(index), np.concatenate([corners.min(0), corners.max(0)])
    raise ValueError("a row is a class followed by a box's four numbers or a polygon's points")
