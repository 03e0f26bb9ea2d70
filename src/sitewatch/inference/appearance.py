"""Tells tracked people apart by their clothes. It knows nothing of faces or identities."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch import assets
from sitewatch.core.crops import cut
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import resize
from sitewatch.inference import histograms
from sitewatch.inference.model_file import Backend, ModelFile


@dataclass(frozen=True)
class Appearance:
    embed: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Takes a picture and boxes, and gives a unit vector for each box."""
    same_person: float
    """The cosine distance that two views of one person should stay under."""
    sha256: str | None = None


COLOUR_HISTOGRAMS = Appearance(histograms.colour_histograms, histograms.SAME_PERSON)


def load_appearance(path: Path | None, backend: Backend | None = None) -> Appearance:
    """Loads a model file. `colours` stands for histograms, and None for the shipped model."""
    if str(path) == "colours":
        return COLOUR_HISTOGRAMS
    file = ModelFile(path or assets.APPEARANCE, backend)
    if not file.card or file.card.input.region != "body":
        raise SettingsError(f"{path}: not an appearance model")
    width, height = file.card.input.size // 2, file.card.input.size
    network = file.compile((-1, height, width))

    def embed(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        if not len(boxes):
            return np.zeros((0, 0), np.float32)
        return network(np.stack([resize(cut(image, box), (width, height)) for box in boxes]))

    return Appearance(embed, file.card.thresholds["person"], file.sha256)
