"""YOLO text labels: with a `data.yaml`, as Ultralytics and Roboflow lay them out, or with Darknet's list of names."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import yaml

from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.sample import Dataset, Label
from sitewatch.datasets.formats.collector import OVERSHOOT, SPLITS, Collector, number, read_lines
from sitewatch.files.images import files_under
from sitewatch.files.yaml_files import read_yaml


def read_yolo_yaml(path: Path, into: Collector, only: str | None) -> None:
    try:
        layout = read_yaml(path)
    except SettingsError as error:
        raise InputError(str(error)) from None
    names = layout.get("names") if isinstance(layout, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: 'names' must list the classes, numbered from 0")
    into.declare(names)

    pose = "kpt_shape" in layout
    for key, split in SPLITS.items():
        entry = layout.get(key) if only in (None, split) else None
        if not only and key != "train" and entry == layout.get("train"):  # That is how an unsplit set is written.
            continue
        for stated in entry if isinstance(entry, list) else filter(None, [entry]):
            if place := _find_images(path, str(layout.get("path") or ""), str(stated), split):
                _read_split(path, place, names, split, pose, into)
            elif only:
                raise InputError(f"{path}: the folder {stated} is missing")
            else:
                into.remarks.append(f"{path}: the folder {stated} is missing")


def _read_split(path: Path, place: Path, names: Sequence[str], split: str, pose: bool, into: Collector) -> None:
    """`place` is a folder of pictures, or a text file that lists them."""
    images = files_under(place)
    for name in filter(str.strip, read_lines(place) if place.is_file() else ()):
        with into.trying(place):
            if image := into.finder(path).find(name.strip()):
                images.append(image)
            else:
                into.remarks.append(f"{place}: its picture {name} is missing")
    files = [_label_file(image) for image in images]
    if not any(file.exists() for file in files):
        raise InputError(f"{path}: there are no label files for {place}")
    for image, file in zip(images, files, strict=True):
        with into.trying(file):
            into.add(file, image, _labels(file, names, pose) if file.exists() else [], fractions=True, split=split)


def _find_images(path: Path, root: str, stated: str, split: str) -> Path | None:
    """Finds the stated folder, or else the longest tail of its path beside the file, as paths rarely survive a copy."""
    spellings = [word for word, meaning in SPLITS.items() if meaning == split]
    parts = [part for part in PureWindowsPath(stated).parts if part != ".."]
    tails = [Path(*parts[start:]) for start in range(bool(PureWindowsPath(stated).anchor), len(parts))]
    renamed = [
        Path(*(word if part in spellings else part for part in tail.parts)) for tail in tails for word in spellings
    ]
    # A tail must still name the split, or `val/images` would be answered with every picture in `images`.
    keeping = [tail for tail in (*tails, *renamed) if tail == tails[0] or {*tail.parts, tail.stem} & set(spellings)]
    return next((path.parent / each for each in (*keeping, Path(root, stated)) if (path.parent / each).exists()), None)


def _label_file(image: Path) -> Path:
    for folder in image.parents[:3]:
        if folder.name == "images" and folder.with_name("labels").is_dir():
            return (folder.with_name("labels") / image.relative_to(folder)).with_suffix(".txt")
    return image.with_suffix(".txt")


def read_darknet(files: Sequence[Path], names_file: Path | None, into: Collector) -> None:
    """Without a file of names, the classes are called by their numbers."""
    names = [line.strip() for line in read_lines(names_file) if line.strip()] if names_file else None
    into.declare(names or ())
    labelled: dict[Path, Path] = {}
    for file in files:
        with into.trying(file):
            if image := into.finder(file).find(str(file.with_suffix(".jpg").absolute())):
                labelled[image] = file
            into.add(file, image or file.stem, _labels(file, names), fractions=True)
    folders = {image.parent: file for image, file in labelled.items()}
    for folder, file in folders.items():
        for image in files_under(folder):
            if image not in labelled and image.parent == folder:
                with into.trying(image):
                    into.add(file, image, [])


def _labels(file: Path, names: Sequence[str] | None, pose: bool = False) -> list[Label]:
    """In a `pose` data set, key points follow each box, and are left out."""
    labels = []
    for line_number, line in enumerate(read_lines(file), start=1):
        try:
            labels += [_label(line.split()[: 5 if pose else None], names)] if line.strip() else []
        except InputError as error:
            raise InputError(f"{file}, line {line_number}: {error}") from None
    return labels


def _label(cells: list[str], names: Sequence[str] | None) -> Label:
    index, *values = (number(cell, "a value") for cell in cells)
    if index < 0 or index % 1 or (names and index >= len(names)):
        raise InputError(f"class {index:g} is not one of the {len(names or ())} that are named")
    if not all(-OVERSHOOT <= value <= 1 + OVERSHOOT for value in values):
        raise InputError("positions must be fractions of the picture, from 0 to 1")
    name = names[int(index)] if names else str(int(index))
    if len(values) in (4, 5):
        x, y, width, height, *score = values
        return Label(
            name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), score=next(iter(score), None)
        )
    if len(values) >= 6 and len(values) % 2 == 0:
        return Label(name, (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])))
    raise InputError("a row is a class followed by a box's four numbers or a polygon's points")


def write_yolo(dataset: Dataset, folder: Path) -> None:
    (folder / "labels").mkdir()
    for sample in dataset.samples:
        width, height = sample.size
        lines = []
        for label in sample.labels:
            x1, y1, x2, y2 = label.box
            values = (x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height
            lines.append(
                " ".join([str(dataset.classes.index(label.name)), *(f"{value:.6f}" for value in values)]) + "\n"
            )
        (folder / "labels" / f"{sample.image.stem}.txt").write_text("".join(lines))


def write_yolo_yaml(classes: Sequence[str], splits: Sequence[str], folder: Path) -> None:
    layout = {split or "train": f"{split}/images".lstrip("/") for split in splits}
    spare = next(iter(layout.values()))  # Ultralytics refuses a file that lacks either split.
    layout = {"train": spare, "val": spare} | layout if len(layout) == 1 else layout
    (folder / "data.yaml").write_text(
        yaml.safe_dump({**layout, "names": dict(enumerate(classes))}, sort_keys=False, allow_unicode=True),
        encoding="utf-8",
    )
