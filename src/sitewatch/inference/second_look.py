"""The slower networks that check what a behaviour model's detector finds in a crop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from sitewatch.core.boxes import size_of
from sitewatch.core.crops import cut, square_round
from sitewatch.core.letterbox import resize
from sitewatch.inference.card import SecondLook
from sitewatch.inference.model_file import ModelFile, Network
from sitewatch.inference.verifier import BEHAVIOUR_QUESTION, Verifier


@dataclass(frozen=True)
class Screening:
    """What the detector found in one crop: for each class, its best score and where that is."""

    crop: np.ndarray
    scores: Mapping[str, float]
    boxes: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Check:
    scores: Mapping[str, float] | None
    """None if the crop shows no head or hands."""
    vector: np.ndarray | None = field(default=None, repr=False)
    """The verifier's vector of the crop."""


class Checker(ABC):
    thresholds: Mapping[str, float]
    picture_thresholds: Mapping[str, float]
    """For each class that it checks, the score from which its result is believed: on video, and in a still picture."""

    @abstractmethod
    def check(self, screening: Screening) -> Check: ...

    @abstractmethod
    def warm_up(self) -> None: ...

    def worth_checking(self, screening: Screening) -> bool:
        """Says whether a still picture's crop is checked. On video, everyone has a turn."""
        return True


@dataclass(frozen=True)
class Weights:
    """How much each witness counts in a behaviour's geometric mean."""

    detector: float = 0.2
    whole_crop: float = 0.4
    close_up: float = 0.4


class VerifierChecker(Checker):
    """Has three witnesses, whose errors differ: the detector, the verifier, and the verifier again in close-up."""

    THRESHOLD = 0.28
    PICTURE_THRESHOLD = 0.4
    """One picture must score higher than evidence that has lasted on a track."""
    WEIGHTS: ClassVar = {"drink": Weights(), "phone": Weights(), "smoke": Weights(0.3, 0.7, close_up=0.0)}
    """A cigarette spends most of its time in a hand, outside any close-up of the face."""
    CLOSE_UP_SHARE = 0.5
    """The close-up is a square round the detector's box, at least this share of the crop's longer side."""
    CLOSE_UP_FROM = 0.1
    """A behaviour that scores less in the whole crop is not worth a close-up."""
    FLOOR = 0.1
    """The detector and the close-up count as at least this, since both miss a thing that is far from the face."""
    MIN_FACE = 0.3
    """A crop in which the detector gives a face this score is judged, whatever the verifier makes of it."""

    def __init__(self, verifier: Verifier, classes: Sequence[str]) -> None:
        self._verifier = verifier
        self._weights = {name: self.WEIGHTS[name] for name in classes if name in self.WEIGHTS}
        self.thresholds = dict.fromkeys(self._weights, self.THRESHOLD)
        self.picture_thresholds = dict.fromkeys(self._weights, self.PICTURE_THRESHOLD)

    def warm_up(self) -> None:
        self._verifier.warm_up()

    def check(self, screening: Screening) -> Check:
        """Gives a weighted geometric mean of the witnesses, so that any of them can veto."""
        vector = self._verifier.embed(screening.crop)
        if screening.scores.get("face", 0) < self.MIN_FACE and self._verifier.ask("view", vector)["hidden"] > 0.5:
            return Check(None)
        whole = self._verifier.ask(BEHAVIOUR_QUESTION, vector)
        close = self._close_up(screening, whole) or whole
        scores = {
            name: max(screening.scores[name], self.FLOOR) ** weights.detector
            * whole[name] ** weights.whole_crop
            * max(close[name], min(whole[name], self.FLOOR)) ** weights.close_up
            for name, weights in self._weights.items()
        }
        return Check(scores, vector)

    def _close_up(self, screening: Screening, whole: Mapping[str, float]) -> dict[str, float] | None:
        """Asks again about the place where the detector puts the likeliest behaviour, if any is likely enough."""
        likely = [name for name, each in self._weights.items() if each.close_up and whole[name] >= self.CLOSE_UP_FROM]
        if not likely:
            return None
        size = size_of(screening.crop)
        window = square_round(
            screening.boxes[max(likely, key=whole.__getitem__)], size, self.CLOSE_UP_SHARE * max(size)
        )
        return self._verifier.ask(BEHAVIOUR_QUESTION, self._verifier.embed(cut(screening.crop, window)))


class TeacherChecker(Checker):
    """Runs the second network of a model file that was trained with `teacher.second_look`."""

    def __init__(self, file: ModelFile, card: SecondLook) -> None:
        self._file = file
        self._card = card
        self.thresholds = self.picture_thresholds = card.thresholds

    @cached_property
    def _network(self) -> Network:
        return self._file.compile((1, self._card.size, self._card.size), part=1)

    def warm_up(self) -> None:
        _ = self._network

    def worth_checking(self, screening: Screening) -> bool:
        return any(screening.scores[name] >= least for name, least in self._card.suspicion.items())

    def check(self, screening: Screening) -> Check:
        names = list(self._card.suspicion)
        teacher = self._network(np.array(resize(screening.crop, (self._card.size,) * 2)[None]))[0]
        combined = self._card.combined(np.array([screening.scores[name] for name in names]), teacher)
        return Check(dict(zip(names, combined.tolist(), strict=True)))
