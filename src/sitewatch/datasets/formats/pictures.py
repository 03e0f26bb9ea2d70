"""Finding the picture that a label file means. Paths in label files rarely survive a copy."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from sitewatch.core.errors import InputError
from sitewatch.files.images import IMAGE_SUFFIXES, files_under

_USUAL_FOLDERS = ("images", "JPEGImages", "image_2", "img1")


class PictureFinder:
    def __init__(self, labels: Path, images: Path | None) -> None:
        """Looks in `images`, or else in the `labels` folder and the usual ones beside it and above it."""
        labels = labels.resolve()
        usual = [each / name for each in (labels, *labels.parents[:2]) for name in _USUAL_FOLDERS]
        self.folders = [images] if images else [labels, *filter(Path.is_dir, usual)]

    @cached_property
    def _by_stem(self) -> list[dict[str, list[Path]]]:
        indexes: list[dict[str, list[Path]]] = [defaultdict(list) for _ in self.folders]
        for index, folder in zip(indexes, self.folders, strict=True):
            for file in files_under(folder):
                index[file.stem.casefold()].append(file)
        return indexes

    def stems(self) -> set[str]:
        """Gives the names of all the pictures, in lower case and without their suffixes."""
        return {stem for index in self._by_stem for stem in index}

    def find(self, name: str) -> Path | None:
        """Finds a picture by its path, or else by its name and the most folders in common, in any case or format."""
        stated = PureWindowsPath(name)
        leaves = os.path.normpath(stated.as_posix()).split(os.sep)[0] == ".."  # noqa: PTH206
        if not (stated.anchor or leaves) and os.path.isfile(direct := self.folders[0] / stated.as_posix()):  # noqa: PTH113
            return direct if direct.suffix.lower() in IMAGE_SUFFIXES else None
        stem = stated.stem if stated.suffix.lower() in IMAGE_SUFFIXES else stated.name
        for index in self._by_stem:
            if files := index.get(stem.casefold()):
                fits = [(_shared_folders(file, stated), file.name == stated.name) for file in files]
                if fits.count(max(fits)) > 1:
                    raise InputError(f"{name} could be any of {', '.join(map(str, files[:3]))}")
                return files[fits.index(max(fits))]
        if leaves:
            raise InputError(f"the file name {name} leaves the data set's folder")
        return None


def _shared_folders(file: Path, stated: PureWindowsPath) -> int:
    return len(set(file.absolute().parent.parts) & set(stated.parent.parts))
