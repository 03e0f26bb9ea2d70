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
from sitewatch.inference.verifier import DIMENSIONS, Sentences, shipped_verifier
from sitewatch.system.machine import state_home

THRESHOLD = 0.6
SUBJECTS = "a person", "a man", "a woman"
"""SigLIP prefers the more exact subject, so a phrase about anyone is asked with each, as the shipped sentences are."""
SAME_MEANING = 0.93
"""A shipped sentence with this cosine to the phrase says the same thing, and so is not set against it."""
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
    """The phrase competes with its look-alikes, and with shipped sentences about all that people ordinarily do."""
    shipped = shipped_verifier().sentences
    wanted = spelled_out([text])
    rivals = tuple(sentence for sentence in spelled_out(unlike) if sentence not in wanted)
    own = np.array([np.frombuffer(vectors[sentence], _STORED) for sentence in (*wanted, *rivals)], np.float32)
    ordinary = shipped.vectors["ordinary"]
    differs = (ordinary @ own[: len(wanted)].T).max(1) < SAME_MEANING
    others = tuple(np.array(shipped.questions["ordinary"]["ordinary"])[differs])
    answers = {"phrase": wanted, "other": (*rivals, *others)}
    sentences = Sentences({text: answers}, {text: np.vstack([own, ordinary[differs]])}, shipped.temperature)
    return Question(square_round, partial(sentences.score, text, "phrase"), THRESHOLD, needs_head=False)


def _file_name(sentence: str) -> str:
    return hashlib.sha256(sentence.encode()).hexdigest()


def _read(sentence: str, folders: Sequence[Path]) -> bytes | None:
    for folder in folders:
        with suppress(OSError):
            if len(vector := (folder / _file_name(sentence)).read_bytes()) == DIMENSIONS * _STORED.itemsize:
                return vector
    return None
