"""Class folders: each picture is tagged with the name of the folder that holds it, and has no boxes."""

from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset, Sample
from sitewatch.datasets.formats.collector import SPLITS
from sitewatch.files.images import files_under, read_size


def read_folders(root: Path) -> Dataset:
    samples = []
    faults = []
    files = files_under(root)
    for file in files:
        folders = file.relative_to(root).parent.parts
        split = SPLITS.get(folders[0].lower(), "") if folders else ""
        if len(folders) <= bool(split) or folders[bool(split)] == "images":
            raise InputError(f"{root}: it holds no label files, nor one folder of pictures for each class")
        try:
            samples.append(Sample(file, read_size(file), tags=(folders[bool(split)],), split=split))
        except InputError as error:
            faults.append(str(error))
    return Dataset(tuple(sorted({sample.tags[0] for sample in samples})), samples, faults)
