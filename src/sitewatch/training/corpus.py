"""Several data sets as one list of examples in the model's own classes."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sitewatch.core.boxes import Size
from sitewatch.core.errors import SettingsError
from sitewatch.labels import read_labels
from sitewatch.training.recipe import Recipe, Source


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


@dataclass(frozen=True)
class Corpus:
    train: list[Example]
    val: list[Example]


def read_corpus(recipe: Recipe) -> Corpus:
    train = [example for source in recipe.train for example in _read_source(source, recipe)]
    val = [example for source in recipe.val for example in _read_source(source, recipe)]
    if not recipe.val:
        val = [example for example in train if _held_out(example.image, recipe.holdout)]
        train = [example for example in train if not _held_out(example.image, recipe.holdout)]
    if not train or not val:
        raise SettingsError(f"too few pictures: {len(train)} to train on and {len(val)} to validate on")
    return Corpus(train, val)


def _held_out(image: Path, share: float) -> bool:
    """Decided by name, so adding data moves no picture across, nor are Roboflow's `.rf.` copies of one parted."""
    return zlib.crc32(image.stem.partition(".rf.")[0].encode(errors="replace")) < share * 2**32


def _read_source(source: Source, recipe: Recipe) -> list[Example]:
    folder = recipe.data_folder
    dataset = read_labels(folder / source.labels, source.images and folder / source.images, source.split)
    pairs = source.classes
    if pairs is None:
        pairs = {name: name for name in dataset.classes if name in recipe.classes}
    if set(pairs) - set(dataset.classes) or not (pairs or source.absent):
        raise SettingsError(
            f"{source.labels} has the classes {', '.join(dataset.classes)}: pair them with the model's under 'classes'"
        )
    ours = np.array([recipe.classes.index(pairs[name]) if name in pairs else -1 for name in dataset.classes])
    known = np.isin(recipe.classes, [*pairs.values(), *source.absent])
    every = np.arange(len(recipe.classes))

    examples = []
    for sample in dataset.samples:
        classes = ours[sample.classes]
        tagged = np.isin(every, ours[list(sample.tags)])
        present = tagged | np.isin(every, classes[~sample.ignored])
        doubtful = ~present & np.isin(every, classes[sample.ignored])
        presence = np.where(known & ~doubtful, present, np.nan)
        truth = Truth(sample.boxes, classes, sample.ignored, known & ~tagged, presence).keeping(classes >= 0)
        weight = source.weight * (1 if present.any() else recipe.empty_weight)
        examples.append(Example(sample.image, sample.size, truth, weight))
    return examples
