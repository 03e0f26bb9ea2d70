"""The model that tells tracked people apart by their clothes. It knows nothing of faces or identities."""

from pathlib import Path

import numpy as np

from sitewatch.core.crops import cut
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import resize
from sitewatch.detect.runtime import Engine, ModelFile


class AppearanceModel:
    def __init__(self, path: Path, engine: Engine | None = None) -> None:
        file = ModelFile(path, engine)
        if not file.card or file.card.input.region != "body":
            raise SettingsError(f"{path}: not an appearance model")
        self.sha256, self.same_person = file.sha256, file.card.thresholds["person"]
        self._size = file.card.input.size // 2, file.card.input.size
        self._network = file.compile((-1, *self._size[::-1]))

    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        if not len(boxes):
            return np.zeros((0, 0), np.float32)
        return self._network(np.stack([resize(cut(image, box), self._size) for box in boxes]))
