"""The model that finds people, whoever made it."""

from dataclasses import dataclass
from pathlib import Path

from sitewatch.core.boxes import Size
from sitewatch.core.errors import SettingsError
from sitewatch.detect import ultralytics
from sitewatch.detect.detector import CardDetector, Detector
from sitewatch.detect.runtime import Engine, ModelFile
from sitewatch.detect.sheets import SHEETS, Sheets
from sitewatch.detect.tiles import Tiled


@dataclass(frozen=True)
class PeopleModel:
    detect: Detector
    threshold: float
    sha256: str
    sheets: Sheets


def load_people(path: Path, tiles: bool = False, engine: Engine | None = None) -> PeopleModel:
    file = ModelFile(path, engine)
    detector: Detector
    on_sheets: dict[Size, Detector] = {}
    if card := file.card:
        if card.input.region != "frame":
            raise SettingsError(f"{path}: this model judges crops of people and cannot find them; see --behaviours")
        index = ultralytics.person_index(list(card.classes), path)
        detector, threshold = CardDetector(file, card, only=index), card.thresholds[card.classes[index]]
        on_sheets = {sheet: CardDetector(file, card, only=index) for sheet in SHEETS if max(sheet) <= detector.size}
    else:
        detector, threshold = ultralytics.UltralyticsDetector(file), ultralytics.THRESHOLD
        if not any(file.input_shape[2:]):
            on_sheets = {sheet: ultralytics.UltralyticsDetector(file, canvas=sheet) for sheet in SHEETS}
    sheets = Sheets({} if tiles else on_sheets, detector.size)
    return PeopleModel(Tiled(detector) if tiles else detector, threshold, file.sha256, sheets)
