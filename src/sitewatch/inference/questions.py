"""Questions about one person that the verifier answers from a crop: their safety gear, and users' own phrases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from sitewatch.core.boxes import Size, sides, size_of
from sitewatch.core.crops import cut, head_of, torso_of
from sitewatch.inference.behaviours import large_enough
from sitewatch.inference.verifier import TEMPERING, Verifier, logistic, shipped_verifier

Window = Callable[[np.ndarray, Size], np.ndarray]
"""From a person's box and the picture's size to the part that the verifier is shown."""
GEAR: Mapping[str, tuple[Window, float]] = {"no-helmet": (head_of, -3.0), "no-vest": (torso_of, -0.8)}
"""For each kind, where the gear is worn, and the verifier's leaning at which it is as likely missing as not."""
GEAR_THRESHOLD = 0.5
LEAST_SIDE = 64
"""A phrase is asked of anyone whose box is this many pixels one way, since it need not be about a small thing."""
EDGE = 0.005
"""A box that comes within this share of the picture's top has lost the top of its head."""


@dataclass(frozen=True)
class Question:
    window: Window
    score: Callable[[np.ndarray], float]
    """From the verifier's vector of the window to a score from 0 to 1."""
    threshold: float
    needs_head: bool

    def may_apply(self, person: np.ndarray, size: Size) -> bool:
        """Says, from the box alone, whether enough of this person could show."""
        if self.needs_head:
            return bool(large_enough(person[None])[0] and person[1] > EDGE * size[1])
        return bool(sides(person).max() >= LEAST_SIDE)


@dataclass(frozen=True)
class Answer:
    score: float
    vector: np.ndarray


def gear_question(kind: str) -> Question:
    sentences = shipped_verifier().sentences
    window, midpoint = GEAR[kind]

    def score(vector: np.ndarray) -> float:
        return logistic((sentences.leaning(kind, vector) - midpoint) / TEMPERING)

    return Question(window, score, GEAR_THRESHOLD, needs_head=True)


def ask_about(
    person: np.ndarray, image: np.ndarray, questions: Mapping[str, Question], verifier: Verifier
) -> dict[str, Answer]:
    """Answers those of the questions that can be judged. Each window is shown to the verifier once."""
    size = size_of(image)
    vectors: dict[Window, np.ndarray] = {}

    def vector_of(window: Window) -> np.ndarray:
        if window not in vectors:
            vectors[window] = verifier.embed(cut(image, window(person, size)))
        return vectors[window]

    def shows_a_head() -> bool:
        return verifier.sentences.leaning("head", vector_of(head_of)) > 0

    return {
        name: Answer(question.score(vector_of(question.window)), vector_of(question.window))
        for name, question in questions.items()
        if question.may_apply(person, size) and (not question.needs_head or shows_a_head())
    }
