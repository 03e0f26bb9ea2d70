"""The slower networks that check what a behaviour model's detector finds in a crop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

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
    """For each class that it checks, the score from which its result is believed."""

    @abstractmethod
    def check(self, screening: Screening) -> Check: ...

    @abstractmethod
    def warm_up(self) -> None: ...

    def worth_checking(self, screening: Screening) -> bool:
        """Says whether a still picture's crop is checked. On video, everyone has a turn."""
        return True


class VerifierChecker(Checker):
    """Has three witnesses, whose errors differ: the detector, the verifier, and the verifier again in close-up."""

    THRESHOLD = 0.4
    CLOSE_UP_SHARE = 0.5
    """The close-up is a square round the detector's box, at least this share of the crop's longer side."""
    CLOSE_UP_FROM = 0.05
    """A behaviour that scores less in the whole crop is not worth a close-up."""
    DETECTOR_FLOOR = 0.1
    """The detector's score counts as at least this, since it misses much that the verifier sees."""
    DETECTOR_WEIGHT = 0.2

    def __init__(self, verifier: Verifier, classes: Sequence[str]) -> None:
        self._verifier = verifier
        known = verifier.sentences.questions[BEHAVIOUR_QUESTION]
        self.thresholds = {name: self.THRESHOLD for name in classes if name in known and name != "other"}

    def warm_up(self) -> None:
        self._verifier.warm_up()

    def check(self, screening: Screening) -> Check:
        """Gives a weighted geometric mean of the witnesses, so that any of them can veto."""
        verifier = self._verifier
        crop = screening.crop
        vector = verifier.embed(crop)
        if verifier.ask("view", vector)["hidden"] > 0.5:
            return Check(None)
        wide = close = verifier.ask(BEHAVIOUR_QUESTION, vector)
        likeliest = max(self.thresholds, key=wide.__getitem__)
        if wide[likeliest] >= self.CLOSE_UP_FROM:
            window = square_round(screening.boxes[likeliest], size_of(crop), self.CLOSE_UP_SHARE * max(size_of(crop)))
            close = verifier.ask(BEHAVIOUR_QUESTION, verifier.embed(cut(crop, window)))
        scores = {
            name: max(screening.scores[name], self.DETECTOR_FLOOR) ** self.DETECTOR_WEIGHT
            * (wide[name] * close[name]) ** ((1 - self.DETECTOR_WEIGHT) / 2)
            for name in self.thresholds
        }
        return Check(scores, vector)


class TeacherChecker(Checker):
    """Runs the second network of a model file that was trained with `teacher.second_look`."""

    def __init__(self, file: ModelFile, card: SecondLook) -> None:
        self._file = file
        self._card = card
        self.thresholds = card.thresholds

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
