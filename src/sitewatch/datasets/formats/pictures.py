"""Finding the picture that a label file means. Paths in label files rarely survive a copy."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path, PureWindowsPath

from sitewatch.core.errors import InputError
from sitewatch.files.images import IMAGE_SUFFIXES, files_under

_USUAL_FOLDERS = ("images", "JPEGImages", "image_2", "img1")


class Namesakes:
    """The pictures that have one stem, as the frames of many videos do."""

    def __init__(self) -> None:
        self.files: list[Path] = []

    def nearest(self, stated: PureWindowsPath) -> list[Path]:
        """Gives those that have the most folders in common with a path, and of these, any that have its suffix."""
        if len(self.files) == 1:
            return self.files
        shared = Counter(row for folder in set(stated.parts[:-1]) for row in self._by_folder.get(folder, ()))
        most = max(shared.values(), default=0)
        files = [self.files[row] for row, count in shared.items() if count == most] or self.files
        return [file for file in files if file.name == stated.name] or files

    @cached_property
    def _by_folder(self) -> dict[str, list[int]]:
        """A folder that they are all in tells none of them apart, and is left out."""
        rows = defaultdict(list)
        for row, file in enumerate(self.files):
            for folder in set(file.absolute().parts[:-1]):
                rows[folder].append(row)
        return {folder: within for folder, within in rows.items() if len(within) < len(self.files)}


def pictures_by_stem(folder: Path) -> Mapping[str, Namesakes]:
    index: dict[str, Namesakes] = defaultdict(Namesakes)
    for file in files_under(folder):
        index[file.stem.casefold()].files.append(file)
    return dict(index)


class PictureFinder:
    def __init__(self, labels: Path, images: Path | None, index: Callable[[Path], Mapping[str, Namesakes]]) -> None:
        """Looks in `images`, or else in the `labels` folder and the usual ones beside it and above it.

        `index` is `pictures_by_stem` with a cache, since the finders of many label folders look in the same places.
        """
        labels = labels.resolve()
        usual = [each / name for each in (labels, *labels.parents[:2]) for name in _USUAL_FOLDERS]
        self.folders = [images] if images else [labels, *filter(Path.is_dir, usual)]
        self._index = index

    def stems(self) -> set[str]:
        """Gives the names of all the pictures, in lower case and without their suffixes."""
        return {stem for folder in self.folders for stem in self._index(folder)}

    def find(self, name: str) -> Path | None:
        """Finds a picture by its path, or else by its name and the most folders in common, in any case or format."""
        stated = PureWindowsPath(name)
        leaves = os.path.normpath(stated.as_posix()).split(os.sep)[0] == ".."  # noqa: PTH206
        if not (stated.anchor or leaves) and os.path.isfile(direct := self.folders[0] / stated.as_posix()):  # noqa: PTH113
            return direct if direct.suffix.lower() in IMAGE_SUFFIXES else None
        stem = stated.stem if stated.suffix.lower() in IMAGE_SUFFIXES else stated.name
        for folder in self.folders:
            if namesakes := self._index(folder).get(stem.casefold()):
                if len(files := namesakes.nearest(stated)) > 1:
                    raise InputError(f"{name} could be any of {', '.join(map(str, namesakes.files[:3]))}")
                return files[0]
        if leaves:
            raise InputError(f"the file name {name} leaves the data set's folder")
        return None
