"""What every format's reader does with a picture's labels once it has parsed them."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import TypeVar
from unicodedata import normalize

from pydantic import BaseModel

from sitewatch.core.boxes import Box, Size
from sitewatch.core.errors import InputError, SettingsError
from sitewatch.core.sample import Dataset, Label, Sample
from sitewatch.core.settings import validated
from sitewatch.datasets.formats.outlines import upright_box
from sitewatch.datasets.formats.pictures import PictureFinder, pictures_by_stem
from sitewatch.files.images import IMAGE_SUFFIXES, QUARTER_TURNS, read_orientation, read_size

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MOST_BYTES = 2_000_000_000
OVERSHOOT = 0.1
"""Labelling tools leave boxes a little outside the picture. Further out is a mistake."""
M = TypeVar("M", bound=BaseModel)


class Collector:
    def __init__(self, root: Path, images: Path | None) -> None:
        """`root` is the file or folder that the user named."""
        self.root = root
        self.images = images
        self.faults: list[str] = []
        self.remarks: list[str] = []
        self._classes: dict[str, str] = {}
        self._samples: dict[Path, Sample] = {}
        self._listed: dict[Path, dict[str, str]] = {}
        self._finders: dict[Path, PictureFinder] = {}
        self._pictures_by_stem = cache(pictures_by_stem)

    def declare(self, classes: Iterable[str]) -> None:
        for name in classes:
            self._spelling(name)

    def _spelling(self, name: str) -> str:
        """`Person` and `person.` are slips for `person`, not more classes. The first spelling stands."""
        if not name.strip():
            raise InputError("a class has no name")
        return self._classes.setdefault(normalize("NFKC", name).casefold().strip(" ."), name.strip())

    def finder(self, file: Path) -> PictureFinder:
        """Gives a finder for the pictures that a label file names."""
        folder = self.images or file.parent
        if folder not in self._finders:
            self._finders[folder] = PictureFinder(file.parent, self.images, self._pictures_by_stem)
        return self._finders[folder]

    @contextmanager
    def trying(self, place: object) -> Iterator[None]:
        """Notes any fault in the block, so that it costs only that picture."""
        try:
            yield
        except InputError as error:
            self.faults.append(str(error) if str(error).startswith(str(place)) else f"{place}: {error}")

    def add(
        self,
        file: Path,
        picture: Path | str,
        labels: Sequence[Label],
        stated: Size = (0, 0),
        fractions: bool = False,
        split: str | None = None,
    ) -> None:
        """Adds one picture, given as a path or as the label `file` names it.

        Boxes are in pixels, or in `fractions` of it.
        """
        image = picture if isinstance(picture, Path) else self.finder(file).find(picture)
        if image:
            size = read_size(image)
            if size != stated == size[::-1] and (orientation := read_orientation(image)) in QUARTER_TURNS:
                labels = [replace(label, box=upright_box(label.box, stated, orientation)) for label in labels]
            elif min(stated) > 0 and math.dist(size, stated) > 2:
                self.remarks.append(
                    f"{file}: {image.name} is {size[0]}x{size[1]}, not {stated[0]}x{stated[1]} as stated"
                )
        else:
            self.remarks.append(f"{file}: its picture {picture} is missing")
            name = PureWindowsPath(picture)
            suffix = "" if name.suffix.lower() in IMAGE_SUFFIXES else ".jpg"
            image = file.parent.joinpath("missing", *name.parts[bool(name.anchor) : -1], name.name + suffix)
            size = stated
            if fractions and labels:  # Without its size, they mean nothing.
                return
        placed = [self._placed(label, size, fractions, f"{file}: in {image.name}") for label in labels]
        kept = list(dict.fromkeys(filter(None, placed)))
        if len(kept) < sum(map(bool, placed)):
            self.remarks.append(f"{file}: in {image.name} a box is given twice")
        sample = Sample(image, size, kept, split=self._split_of(file) if split is None else split)
        if (earlier := self._samples.get(image)) and earlier.split == sample.split:
            raise InputError(f"{image.name} is labelled twice")
        self._samples[image / sample.split if earlier else image] = sample

    def listed_split(self, file: Path) -> str | None:
        """Gives the split that VOC's `ImageSets/Main` gives an annotation file, or None if there are no such lists."""
        lists = file.absolute().parent.parent / "ImageSets/Main"
        if lists not in self._listed:
            named = {"trainval": "train", **SPLITS}.items()  # A later list overrides an earlier one.
            present = [(lists / f"{name}.txt", split) for name, split in named if (lists / f"{name}.txt").is_file()]
            self._listed[lists] = {line.strip(): split for path, split in present for line in read_lines(path)}
        return self._listed[lists].get(file.stem, "") if self._listed[lists] else None

    def dataset(self) -> Dataset:
        return Dataset(tuple(self._classes.values()), list(self._samples.values()), self.faults, self.remarks)

    def _placed(self, label: Label, size: Size, fractions: bool, place: str) -> Label | None:
        width, height = size if min(size) > 0 else (math.inf, math.inf)
        x1, y1, x2, y2 = (value * (side if fractions else 1) for value, side in zip(label.box, size * 2, strict=True))
        x1, x2 = sorted((x1, x2))
        y1, y2 = sorted((y1, y2))
        box: Box = max(x1, 0), max(y1, 0), min(x2, width), min(y2, height)
        if box[0] < box[2] and box[1] < box[3]:
            return replace(label, name=self._spelling(label.name), box=box)
        self.remarks.append(f"{place} a {label.name} box is empty or off the picture, and is left out")
        return None

    def _split_of(self, file: Path) -> str:
        """Infers the split from the folders below the root, or from a name such as `instances_val.json`."""
        depth = len(self.root.parts)
        if file.anchor != self.root.anchor or file.parts[:-1][:depth] != self.root.parts:
            return ""
        own = file.stem.replace("-", "_").split("_") if file.suffix.lower() in (".json", ".csv") else []
        words = (word.lower().rstrip("0123456789") for word in (*file.parts[depth:-1], *own))
        return next((SPLITS[word] for word in words if word in SPLITS), "")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: a label file may hold at most {MOST_BYTES // 10**9} GB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_json(path: Path, model: type[M], format_name: str) -> M:
    try:
        return validated(model, json.loads(read_bytes(path)), f"{path}: not a {format_name} file")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not readable as JSON: {error}") from None
    except SettingsError as error:
        raise InputError(str(error)) from None


def read_lines(path: Path) -> list[str]:
    try:
        return read_bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text") from None


def number(text: str | None, what: str) -> float:
    """Reads a number, which may have the decimal comma of a tool that follows the locale."""
    try:
        if math.isfinite(value := float((text or "").replace(",", "."))):
            return value
    except ValueError:
        pass
    raise InputError(f"{what} is '{text or ''}', not a number")


def box_of(texts: Iterable[str | None], what: str = "a corner") -> Box:
    x1, y1, x2, y2 = (number(text, what) for text in texts)
    return x1, y1, x2, y2


def written(box: Box) -> list[float]:
    """Rounds a box for writing. Whole numbers stay whole, since some tools read nothing else."""
    return [int(value) if value == int(value) else value for value in (round(float(side), 2) for side in box)]
