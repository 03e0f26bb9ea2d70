"""The model that finds people, whoever made it."""

from dataclasses import dataclass
from pathlib import Path

from sitewatch.core.errors import SettingsError
from sitewatch.detect import ultralytics
from sitewatch.detect.detector import CardDetector, Detector
from sitewatch.detect.runtime import Engine, ModelFile
from sitewatch.detect.sheets import SHEET, Sheets
from sitewatch.detect.tiles import Tiled


@dataclass(frozen=True)
class PeopleModel:
    detect: Detector
    threshold: float
    sha256: str
    sheets: Sheets | None
    """None for a model whose input has one size, and with tiles."""


def load_people(path: Path, tiles: bool = False, engine: Engine | None = None) -> PeopleModel:
    file = ModelFile(path, engine)
    detector: Detector
    on_sheets: Detector | None
    if card := file.card:
        if card.input.region != "frame":
            raise SettingsError(f"{path}: this model judges crops of people and cannot find them; see --behaviours")
        index = ultralytics.person_index(list(card.classes), path)
        detector, on_sheets = CardDetector(file, card, only=index), CardDetector(file, card, only=index)
        threshold = card.thresholds[card.classes[index]]
    else:
        detector, threshold = ultralytics.UltralyticsDetector(file), ultralytics.THRESHOLD
        on_sheets = None if tiles or any(file.input_shape[2:]) else ultralytics.UltralyticsDetector(file, canvas=SHEET)
    if tiles:
        return PeopleModel(Tiled(detector), threshold, file.sha256, None)
    return PeopleModel(detector, threshold, file.sha256, Sheets(on_sheets, detector.size) if on_sheets else None)
