"""What a camera learns from verdicts: which of the events that its rules raise are to be kept silent.

The sentences and the rules stay the base. A correction only asks more of an event before anyone is told of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

UNLIKE = 0.85
ALIKE = 0.95
"""Between these two cosines of the verifier's vectors, a dismissal's hold on an event grows from none to full.

The first is usual for any two events in one room, and the second for an event and the one that is most like it.
"""
ODDS_FACTOR = 3.0
"""A full look-alike must have this many times the odds of the event that was dismissed."""
MIN_VERDICTS = 3
"""A threshold is suggested once it would have silenced this many dismissed events, and kept as many confirmed."""


@dataclass(frozen=True)
class Cases:
    """All that a correction looks at of some events."""

    scores: np.ndarray
    vectors: np.ndarray
    """A row for each. That of an event with no vector is zero, and so is like nothing."""

    @classmethod
    def of(cls, events: Sequence[tuple[float, np.ndarray | None]]) -> "Cases":
        length = max((len(vector) for _, vector in events if vector is not None), default=1)
        vectors = [np.zeros(length) if vector is None else vector for _, vector in events]
        return cls(np.array([score for score, _ in events]), np.array(vectors, np.float32).reshape(-1, length))

    def __len__(self) -> int:
        return len(self.scores)

    def likeness_to(self, vector: np.ndarray) -> np.ndarray:
        return self.vectors @ vector if self.vectors.shape[1] == len(vector) else np.zeros(len(self))


@dataclass(frozen=True)
class Correction:
    """With a vector it is a dismissed event, and holds back its look-alikes. Without, its score is a threshold."""

    score: float
    vector: np.ndarray | None = None

    def count_silenced(self, events: Cases) -> int:
        """Replays it on past events, with nothing protected."""
        if self.vector is None:
            return int((events.scores < self.score).sum())
        required = ODDS_FACTOR * self.score / (ODDS_FACTOR * self.score + 1 - self.score)
        hold = np.interp(events.likeness_to(self.vector), (UNLIKE, ALIKE), (0, 1))
        return int((events.scores < hold * required).sum())

    def silences(self, score: float, vector: np.ndarray | None, confirmed: Cases) -> bool:
        """An event that is more like one of the `confirmed` than like the dismissed one is protected."""
        if not self.count_silenced(Cases.of([(score, vector)])):
            return False
        if self.vector is None or vector is None:
            return True
        return bool((confirmed.likeness_to(vector) < self.vector @ vector).all())


def suggested_threshold(dismissed: Cases, confirmed_count: int, lowest_confirmed: float) -> float | None:
    """Gives the lowest threshold that silences all the dismissed events that score under every confirmed one."""
    under = dismissed.scores[dismissed.scores < lowest_confirmed]
    if min(len(under), confirmed_count) < MIN_VERDICTS:
        return None
    return float(min(round(under.max() + 0.01, 2), lowest_confirmed))
