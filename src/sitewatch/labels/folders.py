"""Class folders: each picture is tagged with the name of the folder that holds it, and has no boxes."""

from pathlib import Path

import numpy as np

from sitewatch.core.boxes import as_boxes
from sitewatch.core.errors import InputError
from sitewatch.core.images import files_under, read_size
from sitewatch.core.sample import Dataset, Sample


def read_folders(root: Path) -> Dataset:
    files = files_under(root)
    if not files or any(file.parent == root for file in files):
        raise InputError(f"{root}: name a COCO .json, a YOLO .yaml, or a folder that holds one folder per class")
    names = [file.relative_to(root).parts[0] for file in files]
    classes = tuple(sorted(set(names)))
    samples = [
        Sample(file, read_size(file), as_boxes([]), np.zeros(0, np.intp), np.zeros(0, bool), (classes.index(name),))
        for file, name in zip(files, names, strict=True)
    ]
    return Dataset(classes, samples)
