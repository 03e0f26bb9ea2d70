"""A data set as a new folder that holds its labels and a copy of its pictures."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.sample import Dataset, Sample
from sitewatch.datasets.formats.coco import write_coco
from sitewatch.datasets.formats.csv import write_csv_labels
from sitewatch.datasets.formats.mot import write_mot
from sitewatch.datasets.formats.voc import write_voc
from sitewatch.datasets.formats.yolo import write_yolo, write_yolo_yaml
from sitewatch.files.atomic import FreeNames

WRITERS: dict[str, Callable[[Dataset, Path], None]] = {
    "coco": write_coco,
    "voc": write_voc,
    "yolo": write_yolo,
    "csv": write_csv_labels,
    "mot": write_mot,
}


def require_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SettingsError(f"{out} is not empty; name a new folder, so that nothing is overwritten")


def write_dataset(dataset: Dataset, kind: str, out: Path) -> list[str]:
    """Writes each split into a folder of its own, and returns what the format could not hold."""
    require_new(out)
    tagged = any(sample.tags for sample in dataset.samples)
    if kind == "yolo" and (unsized := [sample for sample in dataset.samples if min(sample.size) <= 0]):
        raise InputError(f"YOLO labels need the size of {unsized[0].image.name}; name the folder of images")
    splits = sorted({sample.split for sample in dataset.samples})
    for split in splits:
        originals = [sample for sample in dataset.samples if sample.split == split]
        samples = list(_renamed(originals, out / split, numbered=kind == "mot" and not tagged))
        for folder in {sample.image.parent for sample in samples}:
            folder.mkdir(parents=True, exist_ok=True)
        for original, sample in zip(originals, samples, strict=True):
            if original.image.is_file():
                shutil.copyfile(original.image, sample.image)
        if not tagged:
            WRITERS[kind](replace(dataset, samples=samples), out / split)
    if tagged:
        return ["class folders have no boxes, so the copy is class folders too"]
    if kind == "yolo":
        write_yolo_yaml(dataset.classes, splits, out)
    return _losses(dataset, kind)


def _renamed(samples: Sequence[Sample], folder: Path, numbered: bool) -> Iterator[Sample]:
    """Gives each picture's new place. No two share a stem, since label files are named by it."""
    stems = FreeNames()
    for number, sample in enumerate(samples, start=1):
        image = sample.image
        stem = f"{number:06}" if numbered else stems.take(image.stem)
        place = sample.tags[0] if sample.tags else "img1" if numbered else "images"
        yield replace(sample, image=folder / place / (stem + image.suffix))


def _losses(dataset: Dataset, kind: str) -> list[str]:
    labels = [label for sample in dataset.samples for label in sample.labels]
    lost = {
        "are crowds or difficult, and become ordinary boxes": kind == "yolo" and sum(each.ignored for each in labels),
        "lose their id": kind == "yolo" and sum(each.id is not None for each in labels),
        "lose their behaviour": kind in ("yolo", "mot") and sum(bool(each.behaviour) for each in labels),
        "lose the mark of being a model's": kind in ("yolo", "mot") and sum(each.score is not None for each in labels),
    }
    return [f"{count} boxes {what}" for what, count in lost.items() if count]
