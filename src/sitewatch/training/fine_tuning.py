"""The recipe that fine-tunes a model on one data set, for those who have written none."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import STRIDE
from sitewatch.core.sample import UNLABELLED
from sitewatch.core.settings import validated
from sitewatch.inference.torch_weights import read_network
from sitewatch.training.recipe import DataSource, Recipe

EPOCHS = 15


def fine_tuning(
    model: Path, labels: Path, images: Path | None, classes: Sequence[str], name: str, size: int | None = None
) -> Recipe:
    """Makes the recipe for fine-tuning a model. With no `classes`, it learns all that the labels have."""
    _, card = read_network(model)
    if card.input.region == "body":
        raise SettingsError(f"{model}: an appearance model is trained from its own kind of recipe")
    source = DataSource(labels=labels, images=images, find_people=card.input.region == "person")
    dataset = source.read(Path())
    named = [each for each in dataset.classes if each != UNLABELLED]
    if unknown := [each for each in classes if each not in named]:
        raise SettingsError(f"{labels} has no class {', '.join(unknown)}; it has {', '.join(named)}")

    if (
        not size and card.input.region == "frame"
    ):  # Blowing pictures up would cost time and show the network nothing new.
        usual = np.median([max(sample.size) for sample in dataset.samples])
        size = min(card.input.size, STRIDE * max(2, math.ceil(usual / STRIDE)))
    values = {
        "name": name,
        "network": card.network,
        "start_from": model,
        "classes": classes or named,
        "input": {"size": size or card.input.size, "region": card.input.region},
        "train": [source],
        "augment": {"mosaic": 0.2 * (card.input.region == "frame"), "zoom": [0.7, 1.3]},
        "loss": {"class_gain": 6},
        "schedule": {"epochs": EPOCHS, "batch": 8, "rate": 0.002, "backbone_rate": 0.4, "frozen_stride": 8},
    }
    return validated(Recipe, values, labels)
