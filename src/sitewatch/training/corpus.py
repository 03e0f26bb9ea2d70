"""Several data sets as one list of examples in the model's own classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from sitewatch import assets
from sitewatch.core.boxes import Box, Size, as_box, clip, inside, sides
from sitewatch.core.crops import cut, upper_bodies
from sitewatch.core.errors import SettingsError
from sitewatch.core.sample import UNLABELLED, Sample
from sitewatch.files.images import read_image
from sitewatch.inference.behaviours import large_enough
from sitewatch.inference.people import PeopleModel, load_people
from sitewatch.training.holdout import set_aside
from sitewatch.training.model_labels import TRUSTED_SCORE
from sitewatch.training.recipe import DataSource, Recipe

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
    model_labelled: bool = False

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
        aside = set_aside((each.image for each in train if not each.model_labelled), recipe.holdout)
        for_validation = [each.image in aside for each in train]
        val = list(compress(train, for_validation))
        train = [example for example, held in zip(train, for_validation, strict=True) if not held]
    if not train or not val:
        raise SettingsError(f"too few pictures: {len(train)} to train on and {len(val)} to validate on")
    return Corpus(_balanced(train) if recipe.balance else train, val)


def _balanced(examples: list[Example]) -> list[Example]:
    """A picture is drawn more often by the square root of its rarest class's rarity.

    Full balance would show the few pictures of a very rare class until the network knew them by heart.
    """
    present = np.array([example.truth.presence == 1 for example in examples])
    amounts = np.array([example.weight for example in examples]) @ present
    factors = (present * np.sqrt(amounts.max() / np.maximum(amounts, 1e-9))).max(1).clip(min=1)
    return [replace(each, weight=each.weight * factor) for each, factor in zip(examples, factors, strict=True)]


def _read_source(source: DataSource, recipe: Recipe, split: str) -> list[Example]:
    dataset = source.read(recipe.data_folder, split)
    pairs = source.classes
    if pairs is None:
        pairs = {name: name for name in dataset.classes if name in recipe.classes}
    if {*pairs, source.crops} - {*dataset.classes, None} or not (pairs or source.absent or source.unlabelled):
        raise SettingsError(
            f"{source.labels} has the classes {', '.join(dataset.classes)}: pair them with the model's under 'classes'"
        )
    ours = {theirs: recipe.classes.index(name) for theirs, name in pairs.items()}
    known = np.isin(recipe.classes, [*pairs.values(), *source.absent])
    every = np.arange(len(recipe.classes))

    examples = []
    samples = list(map(_ignoring_doubts, dataset.samples)) if source.labelled_by else dataset.samples
    parts: list[tuple[Sample, Box | None]] = [(sample, None) for sample in samples]
    if source.crops:
        parts = [crop for sample in samples for crop in _crops(sample, source.crops)]
    elif source.find_people:
        people = load_people(assets.PEOPLE)
        parts = [crop for sample in samples for crop in _found_crops(sample, people)]
    for sample, window in parts:
        unlabelled = [replace(each, name=name) for each in sample.of_class(UNLABELLED).labels for name in pairs]
        sample = replace(sample, labels=[each for each in (*sample.labels, *unlabelled) if each.name in ours])
        classes = np.array([ours[label.name] for label in sample.labels], np.intp)
        tagged = np.isin(every, [ours[name] for name in sample.tags if name in ours])
        present = tagged | np.isin(every, classes[~sample.ignored])
        doubtful = ~present & np.isin(every, classes[sample.ignored])
        presence = np.where(known & ~doubtful, present, np.nan)
        truth = Truth(sample.boxes, classes, sample.ignored, known & ~tagged, presence)
        weight = source.weight * (1 if present.any() or source.unlabelled else recipe.empty_weight)
        model_labelled = bool(source.labelled_by) or source.unlabelled
        examples.append(Example(sample.image, sample.size, truth, weight, source.rebox, window, model_labelled))
    return examples


def _ignoring_doubts(sample: Sample) -> Sample:
    labels = [
        replace(label, ignored=True) if label.score is not None and label.score < TRUSTED_SCORE else label
        for label in sample.labels
    ]
    return replace(sample, labels=labels)


def _crops(sample: Sample, person: str) -> Iterator[tuple[Sample, Box]]:
    """Cuts out each person's upper body. A cup in it may or may not be drunk from, so its box is marked as ignored."""
    people = sample.of_class(person)
    for window in upper_bodies(people.boxes[~people.ignored], sample.size):
        if sides(window).min() >= LEAST_CROP:
            crop = _within(sample, window)
            yield replace(crop, labels=[replace(label, ignored=True) for label in crop.labels]), as_box(window)


def _found_crops(sample: Sample, people: PeopleModel) -> Sequence[tuple[Sample, Box | None]]:
    """Cuts out what `detect` would classify: each large person's upper body, or all of a close-up with nobody in it."""
    boxes = people.detect(read_image(sample.image), people.threshold).boxes
    windows = upper_bodies(boxes[large_enough(boxes)], sample.size)
    if sample.tags and len(windows) > 1:  # They do not say which person they mean.
        return [(sample, None)]
    return [(_within(sample, window), as_box(window)) for window in windows] or [(sample, None)]


def _within(sample: Sample, window: np.ndarray) -> Sample:
    width, height = sides(window).astype(int).tolist()
    held = inside(sample.boxes, window[None])[:, 0] > 0.5
    moved = zip(sample.labels, clip(sample.boxes - np.tile(window[:2], 2), (width, height)), held, strict=True)
    labels = [replace(label, box=as_box(box)) for label, box, is_held in moved if is_held]
    return Sample(sample.image, (width, height), labels, sample.tags)
