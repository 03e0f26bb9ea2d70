"""Tries a rule in the user's own words on stored events, before it is saved."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.analysis.settings import QuestionSettings
from sitewatch.core.boxes import as_boxes, size_of
from sitewatch.core.crops import cut
from sitewatch.core.errors import InputError
from sitewatch.files.images import read_image
from sitewatch.inference.phrases import kept_vectors, phrase_question
from sitewatch.inference.questions import Question
from sitewatch.inference.verifier import SIZE, shipped_verifier
from sitewatch.retrieval.ranking import direction_of, unpacked
from sitewatch.service.verifier_process import VerifierProcess
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.people_search import Hit, PeopleSearch, Scope, vector_of

CANDIDATES = 200
SHOWN = 8
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Preview:
    hits: list[Hit]
    """The best first, each with the score that the rule would give it."""
    searched: int
    threshold: float
    """That of a rule which sets none."""
    seconds_a_turn: float
    """The processor time in which this machine asks about one person."""

    @property
    def cores_for_a_person(self) -> float:
        return self.seconds_a_turn / QuestionSettings().longest_wait

    @property
    def cores_at_most(self) -> float:
        return min(self.seconds_a_turn * QuestionSettings().max_turns_per_second, 1.0)  # Turns never overlap.


def preview(store: Store, people: PeopleSearch, text: str, unlike: Sequence[str]) -> Preview:
    """The index proposes people. The best are then judged as the rule would judge them, from its own kind of crop."""
    question = phrase_question(text, unlike, kept_vectors([text, *unlike], store.folder))
    candidates, searched = people.best(direction_of(text), Scope(within="events"), CANDIDATES)
    best = sorted(candidates, key=lambda hit: -question.score(unpacked(vector_of(hit.person))))[:SHOWN]
    views = [(EvidenceFiles(store, hit.event).plain, hit.person.box) for hit in best if hit.event]
    with _ONE_AT_A_TIME, closing(VerifierProcess(in_spare_time=False)) as process:
        scores, seconds = process.run(_scores, question, views)
    hits = [Hit(hit.person, hit.event, score) for hit, score in zip(best, scores, strict=True) if score is not None]
    return Preview(sorted(hits, key=lambda hit: -hit.score), searched, question.threshold, seconds)


def _scores(question: Question, views: Sequence[tuple[Path, Sequence[float]]]) -> tuple[list[float | None], float]:
    """Gives None for someone whom the rule would not judge, and then the processor time of one call."""
    verifier = shipped_verifier()
    scores: list[float | None] = []
    for path, fractions in views:
        try:
            image = read_image(path)
        except InputError:
            scores.append(None)
            continue
        size = size_of(image)
        (box,) = as_boxes(np.multiply(fractions, size * 2))
        judged = question.may_apply(box, size)
        scores.append(question.score(verifier.embed(cut(image, question.window(box, size)))) if judged else None)
    blank = np.zeros((SIZE, SIZE, 3), np.uint8)
    verifier.embed(blank)  # The first call is slower than the rest.
    began = time.process_time()
    verifier.embed(blank)
    return scores, time.process_time() - began
