"""Several data sets as one list of examples in the model's own classes."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import Box, Size, as_box, inside, sides
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.errors import SettingsError
from sitewatch.core.images import read_image
from sitewatch.core.sample import UNLABELLED, Sample
from sitewatch.training.recipe import Recipe, Source

LEAST_CROP = 90
"""Pixels. Smaller crops are all blur, and would teach that blur is innocence."""


@dataclass(frozen=True)
class Truth:
    """What is known about one picture, which with mixed sources is seldom everything."""

    boxes: np.ndarray
    classes: np.ndarray
    ignored: np.ndarray
    boxed: np.ndarray
    """Per class: whether every object has a box, so that the rest of the picture is background."""
    presence: np.ndarray
    """Per class: the chance that it is anywhere in the picture, or NaN if nobody knows."""

    def keeping(self, rows: np.ndarray) -> "Truth":
        return replace(self, boxes=self.boxes[rows], classes=self.classes[rows], ignored=self.ignored[rows])


@dataclass(frozen=True)
class Example:
    image: Path
    size: Size
    truth: Truth
    weight: float
    rebox: bool = False
    window: Box | None = None
    """The part of the file that is the example, if not all of it."""

    def read(self) -> np.ndarray:
        image = read_image(self.image)
        return image if self.window is None else cut(image, np.array(self.window)).copy()


@dataclass(frozen=True)
class Corpus:
    train: list[Example]
    val: list[Example]


def read_corpus(recipe: Recipe) -> Corpus:
    train = [example for source in recipe.train for example in _read_source(source, recipe, "train")]
    val = [example for source in recipe.val for example in _read_source(source, recipe, "val")]
    if not recipe.val:
        val = [example for example in train if held_out(example.image, recipe.holdout)]
        train = [example for example in train if not held_out(example.image, recipe.holdout)]
    if not train or not val:
        raise SettingsError(f"too few pictures: {len(train)} to train on and {len(val)} to validate on")
    return Corpus(train, val)


def held_out(image: Path, share: float) -> bool:
    """Decided by name, so adding data moves no picture across, nor are Roboflow's `.rf.` copies of one parted."""
    return zlib.crc32(image.stem.partition(".rf.")[0].encode(errors="replace")) < share * 2**32


def _read_source(source: Source, recipe: Recipe, split: str) -> list[Example]:
    dataset = source.read(recipe.data_folder, split)
    pairs = source.classes
    if pairs is None:
        pairs = {name: name for name in dataset.classes if name in recipe.classes}
    if {*pairs, source.crops} - {*dataset.classes, None} or not (pairs or source.absent):
        raise SettingsError(
            f"{source.labels} has the classes {', '.join(dataset.classes)}: pair them with the model's under 'classes'"
        )
    ours = {theirs: recipe.classes.index(name) for theirs, name in pairs.items()}
    known = np.isin(recipe.classes, [*pairs.values(), *source.absent])
    every = np.arange(len(recipe.classes))

    examples = []
    parts: list[tuple[Sample, Box | None]] = [(sample, None) for sample in dataset.samples]
    if source.crops:
        parts = [crop for sample in dataset.samples for crop in _crops(sample, source.crops)]
    for sample, window in parts:
        unlabelled = [replace(each, name=name) for each in sample.of_class(UNLABELLED).labels for name in pairs]
        sample = replace(sample, labels=[each for each in (*sample.labels, *unlabelled) if each.name in ours])
        classes = np.array([ours[label.name] for label in sample.labels], np.intp)
        tagged = np.isin(every, [ours[name] for name in sample.tags if name in ours])
        present = tagged | np.isin(every, classes[~sample.ignored])
        doubtful = ~present & np.isin(every, classes[sample.ignored])
        presence = np.where(known & ~doubtful, present, np.nan)
        truth = Truth(sample.boxes, classes, sample.ignored, known & ~tagged, presence)
        weight = source.weight * (1 if present.any() else recipe.empty_weight)
        examples.append(Example(sample.image, sample.size, truth, weight, source.rebox, window))
    return examples


def _crops(sample: Sample, person: str) -> Iterator[tuple[Sample, Box]]:
    """Each person's upper body. A cup in it may or may not be drunk from, so its box is marked as ignored."""
    people = sample.of_class(person)
    for window in upper_bodies(people.boxes[~people.ignored], sample.size):
        width, height = sides(window).astype(int).tolist()
        if min(width, height) >= LEAST_CROP:
            held = inside(sample.boxes, window[None])[:, 0] > 0.5
            moved = zip(sample.labels, sample.boxes - np.tile(window[:2], 2), held, strict=True)
            labels = [replace(label, box=as_box(box), ignored=True) for label, box, is_held in moved if is_held]
            yield Sample(sample.image, (width, height), labels), as_box(window)
