"""The model that finds people, whoever made it."""

from dataclasses import dataclass
from pathlib import Path

from sitewatch.core.errors import SettingsError
from sitewatch.inference import ultralytics
from sitewatch.inference.detector import CardDetector, Detector
from sitewatch.inference.model_file import Backend, ModelFile
from sitewatch.inference.mosaic import CANVAS, RoiMosaic
from sitewatch.inference.tiles import Tiled


@dataclass(frozen=True)
class PeopleModel:
    detect: Detector
    threshold: float
    sha256: str
    mosaic: RoiMosaic | None
    """None for a model whose input has one size, and with tiles."""


def load_people(path: Path, tiles: bool = False, backend: Backend | None = None) -> PeopleModel:
    file = ModelFile(path, backend)
    detector: Detector
    on_mosaic: Detector | None
    if card := file.card:
        if card.input.region != "frame":
            raise SettingsError(f"{path}: this model judges crops of people and cannot find them; see --behaviours")
        index = ultralytics.person_index(list(card.classes), path)
        detector = CardDetector(file, card, only=index)
        on_mosaic = CardDetector(file, card, only=index)
        threshold = card.thresholds[card.classes[index]]
    else:
        detector = ultralytics.UltralyticsDetector(file)
        threshold = ultralytics.THRESHOLD
        on_mosaic = None if tiles or any(file.input_shape[2:]) else ultralytics.UltralyticsDetector(file, canvas=CANVAS)
    if tiles:
        return PeopleModel(Tiled(detector), threshold, file.sha256, None)
    return PeopleModel(detector, threshold, file.sha256, RoiMosaic(on_mosaic, detector.size) if on_mosaic else None)
