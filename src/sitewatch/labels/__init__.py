"""Readers of labelled data, one format to a file."""

from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset
from sitewatch.labels.coco import read_coco
from sitewatch.labels.folders import read_folders
from sitewatch.labels.yolo import read_yolo


def read_labels(path: Path, images: Path | None = None, split: str = "train") -> Dataset:
    """Read a COCO file (with its `images` folder), one `split` of a YOLO file, or a folder of class folders."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        return read_folders(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_yolo(path, split)
    return read_coco(path, images)
