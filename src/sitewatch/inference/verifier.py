"""The verifier: SigLIP's image encoder, with the vectors of sentences that were encoded beforehand.

One vector of a crop answers any question whose answers can be put in words.
"""

import json
import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from sitewatch import assets
from sitewatch.core.letterbox import resize
from sitewatch.files.atomic import write_whole
from sitewatch.inference.model_file import ModelFile, Network

SIZE = 224
DIMENSIONS = 768
BEHAVIOUR_QUESTION = "behaviour"
MAX_GAIN = 4.0
"""The most that a dim crop's contrast is raised. More would show only noise."""
TEMPERING = 3.0
"""Log odds are divided by this on their way to a score, so that cases of which it is sure can still be ranked."""
_KEY = "sitewatch-sentences"
Answers = Mapping[str, tuple[str, ...]]
"""For each answer to a question, the sentences that stand for it."""


@dataclass(frozen=True)
class Sentences:
    questions: Mapping[str, Answers]
    vectors: Mapping[str, np.ndarray]
    """For each question, a row for each of its sentences, in order."""
    temperature: float

    def write(self, path: Path) -> None:
        facts = json.dumps({"questions": self.questions, "temperature": self.temperature})
        write_whole(path, save({name: rows.astype(np.float16) for name, rows in self.vectors.items()}, {_KEY: facts}))

    @classmethod
    def read(cls, path: Path) -> "Sentences":
        with safe_open(path, "np") as file:
            facts = json.loads(file.metadata()[_KEY])
            vectors = {name: file.get_tensor(name).astype(np.float32) for name in facts["questions"]}
        return cls(facts["questions"], vectors, facts["temperature"])

    def ask(self, question: str, vector: np.ndarray) -> dict[str, float]:
        """Gives each answer's probability: a softmax over all the sentences, summed over those of the answer."""
        logits = (self.temperature * self.vectors[question] @ vector).astype(np.float64)
        shares = np.exp(logits - logits.max())
        answers = self.questions[question]
        starts = np.cumsum([0, *map(len, answers.values())])[:-1]
        return dict(zip(answers, (np.add.reduceat(shares, starts) / shares.sum()).tolist(), strict=True))

    def log_odds(self, question: str, answer: str, vector: np.ndarray) -> float:
        probabilities = self.ask(question, vector)
        return math.log(probabilities.pop(answer) / sum(probabilities.values()))

    def leaning(self, question: str, vector: np.ndarray) -> float:
        """Is for two answers, each worded in many ways. Gives the log odds of the first, from each one's mean vector.

        What the wordings do not share, such as a colour or a setting, averages out.
        """
        first, second = np.split(self.vectors[question] @ vector, [len(next(iter(self.questions[question].values())))])
        return self.temperature * float(first.mean() - second.mean())


class Verifier:
    def __init__(self, encoder: Path, sentences: Path) -> None:
        self.sentences = Sentences.read(sentences)
        self._file = ModelFile(encoder)
        self._network: Network | None = None
        self._compiling = threading.Lock()

    @property
    def sha256(self) -> str:
        return self._file.sha256

    def warm_up(self) -> None:
        self._compiled()

    def embed(self, crop: np.ndarray) -> np.ndarray:
        """Gives the unit vector of an RGB crop of any shape."""
        return self._compiled()(at_full_contrast(resize(crop, (SIZE, SIZE)))[None])[0]

    def ask(self, question: str, vector: np.ndarray) -> dict[str, float]:
        return self.sentences.ask(question, vector)

    def _compiled(self) -> Network:
        with self._compiling:
            self._network = self._network or self._file.compile((1, SIZE, SIZE), slow=True)
            return self._network


@cache
def shipped_verifier() -> Verifier:
    """There is one in a process, whatever uses it."""
    return Verifier(assets.VERIFIER, assets.SENTENCES)


def logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def at_full_contrast(crop: np.ndarray) -> np.ndarray:
    """SigLIP learned from well-lit photographs, and sees much less in a dim picture."""
    darkest, brightest = np.percentile(crop[::3, ::3], (0.5, 99.5))
    gain = min(255 / max(brightest - darkest, 1), MAX_GAIN)
    return cv2.LUT(crop, ((np.arange(256) - darkest) * gain).clip(0, 255).astype(np.uint8))
