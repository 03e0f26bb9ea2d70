"""Labelled data: one file for each format, and the recognising of which one a path holds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset
from sitewatch.datasets.formats.coco import read_coco
from sitewatch.datasets.formats.collector import SPLITS, Collector
from sitewatch.datasets.formats.csv import read_csv_labels
from sitewatch.datasets.formats.cvat import read_cvat
from sitewatch.datasets.formats.folders import read_folders
from sitewatch.datasets.formats.inria import read_inria
from sitewatch.datasets.formats.kitti import read_kitti
from sitewatch.datasets.formats.label_studio import read_label_studio
from sitewatch.datasets.formats.labelme import read_labelme
from sitewatch.datasets.formats.mot import read_mot_labels
from sitewatch.datasets.formats.voc import read_voc, read_xml
from sitewatch.datasets.formats.yolo import read_darknet, read_yolo_yaml
from sitewatch.files.images import files_under

_SIGNS = {
    "yaml": ((".yaml", ".yml"), r"(?m)^\W*names\W?\s*:"),
    "voc": ((".xml",), r"<annotation[\s>/]"),
    "cvat": ((".xml",), r"<annotations[\s>]"),
    "labelme": ((".json",), r'"shapes"\s*:\s*\['),
    "label-studio": ((".json",), r'^\s*\[\s*{(?s:.*?)"annotations"\s*:'),
    "coco": ((".json",), r'"(images|annotations|categories|licenses)"\s*:'),
    "csv": ((".csv", ".tsv"), r"(?i)\bxmin\b"),
    "inria": ((".txt",), r"PASCAL Annotation"),
    "kitti": ((".txt",), r"^\s*[A-Za-z_]+([ \t]+-?[\d.]+){14}"),
    "mot": ((".txt",), r"^\s*\d+(\s*[,;]\s*-?[\d.]+){5}"),
    "yolo": ((".txt",), r"^\s*\d+(\.0)?([ \t]+-?[\d.,e-]+){2}"),
}
"""What each format's files are called, and how they begin. In a folder that holds several, the first here is read."""
_READERS = {
    "coco": read_coco,
    "csv": read_csv_labels,
    "inria": read_inria,
    "kitti": read_kitti,
    "label-studio": read_label_studio,
    "labelme": read_labelme,
    "mot": read_mot_labels,
}
_BY_SUFFIX = {".yaml": "yaml", ".yml": "yaml", ".xml": "voc", ".json": "coco", ".csv": "csv", ".tsv": "csv"}


def read_labels(path: Path, images: Path | None = None, split: str | None = None, strict: bool = True) -> Dataset:
    """Reads a file or a folder in any known format. If it has splits and one is named, it reads only that one.

    When `strict`, a label that cannot be understood is an error. Otherwise it is listed among the faults.
    """
    for given in (path, images):
        if given and not given.exists():
            raise InputError(f"{given}: no such file or folder")
    split = split and SPLITS.get(split.lower(), split)
    dataset = _read(path.parent if path.suffix.lower() in (".data", ".names") else path, images, split)
    if dataset.faults and (strict or not dataset.samples):
        others = len(dataset.faults) - 1
        raise InputError(dataset.faults[0] + f" (and {others} more; see 'sitewatch data check')" * bool(others))
    samples = dataset.samples
    if split and any(sample.split for sample in samples):
        samples = [sample for sample in samples if sample.split == split]
    if not samples:
        cause = f"it has no '{split}' split" if split else "it holds no labelled pictures"
        raise InputError(f"{dataset.remarks[0]}; name the folder of images" if dataset.remarks else f"{path}: {cause}")
    return replace(dataset, samples=samples)


def _read(path: Path, images: Path | None, split: str | None) -> Dataset:
    kind, files = _recognised(path)
    if kind is None:
        return read_folders(path)
    into = Collector(path, images)
    if kind == "yolo":
        folder = path if path.is_dir() else path.parent
        lists = [file for each in (folder, folder / "labels", folder / "..") for file in _name_lists(each)]
        read_darknet(files, next(iter(lists), None), into)
        return into.dataset()
    for file in files:
        with into.trying(file):
            if kind == "yaml":
                read_yolo_yaml(file, into, split)
            elif kind in ("voc", "cvat"):
                root = read_xml(file)
                if root.tag not in ("annotation", "annotations"):
                    raise InputError("neither Pascal VOC nor CVAT")
                (read_voc if root.tag == "annotation" else read_cvat)(file, root, into)
            else:
                _READERS[kind](file, into)
    return into.dataset()


def _recognised(path: Path) -> tuple[str | None, Sequence[Path]]:
    """Gives the format and its files, or None for a folder with no label files."""
    if path.is_file() and (kind := _BY_SUFFIX.get(path.suffix.lower())):
        others = (name for name in ("labelme", "label-studio") if re.search(_SIGNS[name][1], _head(path)))
        return next(others, kind) if kind == "coco" else kind, [path]
    files = files_under(path, {".txt", *_BY_SUFFIX}) if path.is_dir() else [path]
    heads = {file: _head(file) for file in files}
    endings = [file.suffix.lower() for file in files]
    for kind, (suffixes, sign) in _SIGNS.items():
        alike = [file for file, ending in zip(files, endings, strict=True) if ending in suffixes]
        if not (found := [file for file in alike if re.search(sign, heads[file])]):
            continue
        if kind == "mot":  # Its folders also hold detections, in the same form.
            return kind, [file for file in found if file.stem == "gt"] or found
        if kind in ("voc", "inria", "kitti", "yolo"):  # Empty and broken files belong with their neighbours.
            folders = {file.parent for file in found}
            return kind, [file for file in alike if file.parent in folders and not _is_a_list(file, heads[file])]
        return kind, found[:1] if kind == "yaml" else found
    if path.is_file():
        raise InputError(f"{path}: not labels in a known format (VOC, COCO, YOLO, CSV, CVAT, MOT, KITTI or INRIA)")
    return None, []


def _head(file: Path) -> str:
    with file.open("rb") as opened:
        return opened.read(65536).decode("utf-8-sig", errors="replace")


def _name_lists(folder: Path) -> list[Path]:
    return [file for pattern in ("*.names", "classes.txt", "*.labels") for file in sorted(folder.glob(pattern))]


def _is_a_list(file: Path, head: str) -> bool:
    """Says whether a text file among YOLO's label files is a list of classes or of pictures."""
    return file.stem.lower().startswith(("classes", "readme")) or bool(re.match(r"(?i).+\.(jpe?g|png)\s*(\n|$)", head))
