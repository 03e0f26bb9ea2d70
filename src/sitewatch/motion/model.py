"""One camera's model of normal motion: how it is learned, and the file that holds it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sitewatch.core.errors import SettingsError
from sitewatch.files.atomic import write_whole
from sitewatch.motion.features import MotionSample
from sitewatch.motion.normal import FrameScore, Normal, Reservoir
from sitewatch.motion.settings import MethodName, MotionSettings

FILE_VERSION = 2
_KEY = "sitewatch-motion"
FOLDS = 3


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
    calibrated: bool
    """Whether someone chose that footage as typical."""

    def write(self, path: Path) -> None:
        facts = {name: getattr(self, name) for name in ("method", "threshold", "seconds", "calibrated")}
        arrays = vars(self.normal) | vars(self.reservoir) | {"view": self.view}
        write_whole(path, save(arrays, {_KEY: json.dumps({"version": FILE_VERSION, **facts})}))

    @classmethod
    def read(cls, path: Path) -> "MotionModel":
        if not path.is_file():
            raise SettingsError(f"{path}: no such motion file")
        try:
            with safe_open(path, "np") as file:
                facts = json.loads(file.metadata()[_KEY])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if facts["version"] > FILE_VERSION:
                raise SettingsError(f"{path}: made by a newer Sitewatch (motion format {facts['version']}); upgrade")
            if facts["version"] == 1:  # It does not say what moved, so anything may have.
                facts["calibrated"] = True
                arrays |= {"people_only": 0 * arrays["speeds"], "non_person_counts": arrays["counts"].copy()}
            return cls(
                name=str(path),
                method=facts["method"],
                normal=Normal(arrays["centres"], arrays["speeds"], arrays["experience"], arrays["people_only"]),
                reservoir=Reservoir(arrays["samples"], arrays["counts"], arrays["non_person_counts"]),
                view=arrays["view"],
                threshold=facts["threshold"],
                seconds=facts["seconds"],
                calibrated=facts["calibrated"],
            )
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):
            raise SettingsError(f"{path}: not a motion file from 'sitewatch calibrate', or a damaged one") from None


def compact(sample: MotionSample) -> MotionSample:
    """Keeps only what learning needs of a sample."""
    features = None if sample.features is None else sample.features.astype(np.float16)
    return replace(sample, view=np.zeros(0), velocity=None, features=features)


class TrainingBuffer:
    """Collects samples of normal footage from one view."""

    def __init__(self, settings: MotionSettings, calibrated: bool) -> None:
        self._settings = settings
        self._calibrated = calibrated
        self._samples: list[MotionSample] = []
        self._last_time = np.inf
        self.view: np.ndarray | None = None
        self.seconds = 0.0

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, sample: MotionSample) -> None:
        if sample.features is not None:
            self._samples.append(compact(sample))
            self.seconds += max(0.0, sample.time - self._last_time)
            self.view = sample.view if self.view is None else self.view + (sample.view - self.view) / len(self)
        self._last_time = sample.time

    def model(self, name: str) -> MotionModel:
        assert self.view is not None
        settings = self._settings
        reservoir = self._reservoir_of(self._samples)
        # The less footage there was, the more that is normal it has missed.
        margin = (1 + 5 / max(self.seconds, 4)) * (1 if self._calibrated else settings.uncalibrated_margin)
        return MotionModel(
            name=name,
            method=settings.name,
            normal=Normal.fit(reservoir, settings),
            reservoir=reservoir,
            view=self.view,
            threshold=round(margin * max(self._held_out_peak(), settings.min_threshold), 4),
            seconds=round(self.seconds, 1),
            calibrated=self._calibrated,
        )

    def _reservoir_of(self, samples: list[MotionSample]) -> Reservoir:
        return Reservoir.of(samples, self._samples[0].heights.shape, self._settings)

    def _held_out_peak(self) -> float:
        """Measures how high normal footage scores when each part of it is scored by a model of the other parts."""
        scores = []
        for part in np.array_split(np.arange(len(self)), min(FOLDS, len(self))):
            others = self._samples[: part[0]] + self._samples[part[-1] + 1 :]
            normal = Normal.fit(self._reservoir_of(others), self._settings)
            score = FrameScore(self._settings)
            for sample in self._samples[part[0] : part[-1] + 1]:
                scores.append(score(normal.distances(sample, self._settings, self._calibrated), sample.time))
        return float(np.quantile(scores, 0.98))
