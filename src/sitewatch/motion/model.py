"""One camera's model of normal motion: how it is learned, and the file that holds it."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sitewatch.core.errors import SettingsError
from sitewatch.files.atomic import write_whole
from sitewatch.motion.features import MotionSample
from sitewatch.motion.normal import FrameScore, Normal, Reservoir
from sitewatch.motion.settings import MethodName, MotionSettings

FILE_VERSION = 1
_KEY = "sitewatch-motion"
FOLDS = 3
ENOUGH_CHOSEN, ENOUGH_UNCHOSEN = 50, 2000
"""How many movements round a cell make its own speeds trusted: in footage chosen as typical, and in any other."""


@dataclass(frozen=True)
class MotionModel:
    name: str
    method: MethodName
    normal: Normal
    reservoir: Reservoir
    view: np.ndarray
    threshold: float
    seconds: float
    """How much footage it was learned from."""

    def write(self, path: Path) -> None:
        facts = {"version": FILE_VERSION, "method": self.method, "threshold": self.threshold, "seconds": self.seconds}
        write_whole(
            path, save(vars(self.normal) | vars(self.reservoir) | {"view": self.view}, {_KEY: json.dumps(facts)})
        )

    @classmethod
    def read(cls, path: Path) -> "MotionModel":
        if not path.is_file():
            raise SettingsError(f"{path}: no such motion file")
        try:
            with safe_open(path, "np") as file:
                facts = json.loads(file.metadata()[_KEY])
                array = file.get_tensor
                if facts["version"] > FILE_VERSION:
                    raise SettingsError(
                        f"{path}: made by a newer Sitewatch (motion format {facts['version']}); upgrade"
                    )
                normal = Normal(array("centres"), array("speeds"), array("experience"))
                reservoir = Reservoir(array("samples"), array("counts"))
                return cls(
                    str(path), facts["method"], normal, reservoir, array("view"), facts["threshold"], facts["seconds"]
                )
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):
            raise SettingsError(f"{path}: not a motion file from 'sitewatch calibrate', or a damaged one") from None


class TrainingBuffer:
    """Collects readings of normal footage from one view."""

    def __init__(self, settings: MotionSettings) -> None:
        self._settings = settings
        self._maps: list[np.ndarray] = []
        self._times: list[float] = []
        self._heights: list[np.ndarray | None] = []
        self._last_time = np.inf
        self.view: np.ndarray | None = None
        self.seconds = 0.0

    def __len__(self) -> int:
        return len(self._maps)

    def add(self, sample: MotionSample, heights: np.ndarray | None = None) -> None:
        """`heights` are those of the people in each cell, where the footage was not chosen as typical."""
        if sample.features is not None:
            self._maps.append(sample.features.astype(np.float16))
            self._times.append(sample.time)
            self._heights.append(heights)
            self.seconds += max(0.0, sample.time - self._last_time)
            self.view = sample.view if self.view is None else self.view + (sample.view - self.view) / len(self)
        self._last_time = sample.time

    def model(self, name: str) -> MotionModel:
        assert self.view is not None
        method = self._settings
        reservoir = Reservoir.of(self._maps, self._maps[0].shape[:2], method)
        # The less footage there was, the more that is normal it has missed.
        threshold = (1 + 5 / max(self.seconds, 4)) * max(self._held_out_peak(), method.min_threshold)
        normal = Normal.fit(reservoir, method)
        return MotionModel(name, method.name, normal, reservoir, self.view, round(threshold, 4), round(self.seconds, 1))

    def _held_out_peak(self) -> float:
        """How high normal footage scores when each part of it is judged by a model of the other parts."""
        method = self._settings
        scores = []
        for part in np.array_split(np.arange(len(self)), min(FOLDS, len(self))):
            others = self._maps[: part[0]] + self._maps[part[-1] + 1 :]
            normal = Normal.fit(Reservoir.of(others, self._maps[0].shape[:2], method), method)
            score = FrameScore(method)
            for index in part:
                heights = self._heights[index]
                walking = 0.0 if heights is None else normal.walking_speeds(heights, ENOUGH_UNCHOSEN)
                scores.append(score(normal.distances(self._maps[index], method, walking), self._times[index]))
        return float(np.quantile(scores, 0.98))
