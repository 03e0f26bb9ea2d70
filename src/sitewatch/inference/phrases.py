"""Turns a user's own words into a question for the verifier, and keeps their vectors so that this is needed once."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from sitewatch.core.crops import square_round
from sitewatch.files.atomic import write_whole
from sitewatch.inference.questions import Question
from sitewatch.inference.text_encoder import sentence_vectors
from sitewatch.inference.verifier import DIMENSIONS, TEMPERING, logistic, shipped_verifier
from sitewatch.system.machine import state_home

THRESHOLD = 0.5
SUBJECTS = "a person", "a man", "a woman"
"""SigLIP prefers the more exact subject, so a phrase about anyone is asked with each, as the shipped sentences are."""
MARGIN = 7.0
"""The log odds by which a phrase must beat the average of what people ordinarily do, to score one half."""
_ANYONE = re.compile(r"^(a person|the person|person|someone|somebody|anyone)\b(?!['’])")  # noqa: RUF001
_STORED = np.dtype("<f2")
SentenceVectors = Mapping[str, bytes]
"""The text encoder's vector of each sentence, in a form that settings can hold and compare."""


def spelled_out(phrases: Iterable[str]) -> tuple[str, ...]:
    """Gives the sentences that stand for some phrases."""
    plain = (" ".join(phrase.lower().split()).rstrip(".!") or phrase for phrase in phrases)
    return tuple(dict.fromkeys(_ANYONE.sub(subject, each) for each in plain for subject in SUBJECTS))


def kept_vectors(phrases: Iterable[str], store_folder: Path | None = None) -> SentenceVectors:
    """Gives the vectors for some phrases. The text encoder is needed only for a sentence that was never kept.

    They are kept in a store's folder if there is one, and otherwise in the user's own.
    """
    folders = [each / "sentences" for each in (store_folder, state_home() / "sitewatch") if each]
    found = {sentence: _read(sentence, folders) for sentence in spelled_out(phrases)}
    vectors = {sentence: vector for sentence, vector in found.items() if vector}
    if missing := [sentence for sentence in found if sentence not in vectors]:
        vectors |= zip(missing, (row.astype(_STORED).tobytes() for row in sentence_vectors(missing)), strict=True)
    for sentence, vector in vectors.items():
        if not _read(sentence, folders[:1]):
            folders[0].mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(folders[0] / _file_name(sentence), vector)
    return vectors


def phrase_question(text: str, unlike: Sequence[str], vectors: SentenceVectors) -> Question:
    """The phrase must fit far better than the shipped sentences do on average, and better than any look-alike."""
    wanted = spelled_out([text])
    rivals = [sentence for sentence in spelled_out(unlike) if sentence not in wanted]
    rows = np.array([np.frombuffer(vectors[sentence], _STORED) for sentence in (*wanted, *rivals)], np.float32)
    return Question(square_round, partial(_score, *np.split(rows, [len(wanted)])), THRESHOLD, needs_head=False)


def _score(wanted: np.ndarray, rivals: np.ndarray, vector: np.ndarray) -> float:
    shipped = shipped_verifier().sentences
    own, rival, ordinary = (
        shipped.temperature * rows @ vector for rows in (wanted, rivals, shipped.vectors["ordinary"])
    )
    fit = np.logaddexp.reduce(own) - np.log(len(own))
    return logistic(min(fit - ordinary.mean() - MARGIN, own.max() - rival.max(initial=-np.inf)) / TEMPERING)


def _file_name(sentence: str) -> str:
    return hashlib.sha256(sentence.encode()).hexdigest()


def _read(sentence: str, folders: Sequence[Path]) -> bytes | None:
    for folder in folders:
        with suppress(OSError):
            if len(vector := (folder / _file_name(sentence)).read_bytes()) == DIMENSIONS * _STORED.itemsize:
                return vector
    return None
