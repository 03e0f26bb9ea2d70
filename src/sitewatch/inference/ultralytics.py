"""Boxes from a YOLOv5, YOLOv8 or YOLO11 file as Ultralytics exports it."""

import numpy as np
import yaml

from sitewatch.core.boxes import Size, from_centres, size_of
from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import Letterbox
from sitewatch.inference.detector import in_source
from sitewatch.inference.model_file import ModelFile

THRESHOLD = 0.35
"""These files state no threshold of their own."""
PERSON_NAMES = ("person", "people", "pedestrian", "human")
_USUAL_SIDE = 640
_MOST_FINISHED_BOXES = 1000


def person_index(names: list[str], origin: object) -> int:
    """Says which class is people. A model with only one class may call it anything."""
    index = next((index for index, name in enumerate(names) if name.lower() in PERSON_NAMES), None)
    if index is None and len(names) > 1:
        raise SettingsError(f"{origin}: it has no class called person, only {', '.join(names[:8])}")
    return index or 0


class UltralyticsDetector:
    def __init__(self, file: ModelFile, people_only: bool = True, canvas: Size | None = None) -> None:
        """`canvas` is for a file whose input is free in size."""
        unknown = SettingsError(f"{file.path}: neither a Sitewatch model nor a YOLOv5, YOLOv8 or YOLO11 detector")
        if (task := file.metadata.get("task", "detect")) not in ("detect", "pose"):
            raise SettingsError(f"{file.path}: its task is '{task}'; only a model for 'detect' or 'pose' can be used")
        if any(
            len(file.metadata.get(key, "")) > 1e6 or "*" in file.metadata.get(key, "") for key in ("names", "imgsz")
        ):
            raise unknown  # A star would be a YAML alias, by which a little text can stand for gigabytes.
        try:  # The exporter writes Python literals, which read as YAML.
            names, stated = (yaml.safe_load(file.metadata.get(key, "[]")) for key in ("names", "imgsz"))
            names = [str(name) for name in (names.values() if isinstance(names, dict) else names)]
            count, _, height, width = file.input_shape
            if not (height and width):
                height, width = canvas[::-1] if canvas else stated or (_USUAL_SIDE, _USUAL_SIDE)
        except (yaml.YAMLError, ValueError, TypeError):
            raise unknown from None
        self.classes = names or ["person"]
        self._wanted = np.array([person_index(names, file.path)] if people_only else range(len(self.classes)))
        self._count = count or 1
        self._canvas = (width, height)
        self.size = min(self._canvas)
        self._network = file.compile((self._count, height, width))

        shape = self._network(np.zeros((self._count, height, width, 3), np.uint8)).shape
        if len(shape) != 3 or min(shape[1:]) < 5 + self._wanted[-1]:
            raise unknown
        finished = file.metadata.get("end2end") == "True" or "'nms': True" in file.metadata.get("args", "")
        if (shape[2] >= 6 if finished else shape[2] == 6) and shape[1] <= _MOST_FINISHED_BOXES:
            self._decode = self._from_finished
        elif shape[1] < shape[2]:
            self._decode = self._from_v8
        elif shape[2] >= 6 + self._wanted[-1]:
            self._decode = self._from_v5
        else:
            raise unknown

    def __call__(self, image: np.ndarray, min_score: float) -> Detections:
        letterbox = Letterbox.onto(size_of(image), self._canvas)
        output = self._network(letterbox.apply(image)[None].repeat(self._count, axis=0))[0]
        return in_source(np.column_stack(self._decode(output)), letterbox, min_score)

    def _from_v5(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Reads YOLOv5's output, which has a row for each box: centre, size, objectness and classes."""
        return from_centres(rows[:, :2], rows[:, 2:4]), rows[:, 4:5] * rows[:, 5 + self._wanted]

    def _from_v8(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Reads YOLOv8's output, which has a column for each box: centre, size and classes."""
        return from_centres(rows[:2].T, rows[2:4].T), rows[4 + self._wanted].T

    def _from_finished(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Reads the output of a model with NMS inside, which has a row for each box: corners, score, class and more."""
        return rows[:, :4], rows[:, 4:5] * (rows[:, 5:6] == self._wanted)
