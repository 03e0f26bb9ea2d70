"""Scores people's vectors against a description or a picture. It is exact, since one pass over them is fast enough."""

from functools import cache, lru_cache

import numpy as np

from sitewatch.inference.text_encoder import check_sentence, sentence_vectors
from sitewatch.inference.verifier import DIMENSIONS

PACKED = np.dtype([("scale", "<f4"), ("code", "i1", DIMENSIONS)])
"""A vector in eight bits for each dimension."""
PLAIN_SENTENCES = ("a person", "a man", "a woman")
PLAIN_WEIGHT = 1.0
_BLOCK = 256
"""So many rows, as floats, stay in the processor's cache."""


def packed(vector: np.ndarray) -> np.ndarray:
    scale = float(np.abs(vector).max()) / 127
    return np.array((scale, (vector / scale).round()), PACKED)


def unpacked(vectors: np.ndarray) -> np.ndarray:
    return vectors["code"] * vectors["scale"][..., None]


@lru_cache(maxsize=64)
def direction_of(words: str) -> np.ndarray:
    """Gives the vector whose dot product with a person's is their score for these words.

    A clear picture matches every sentence about a person, so its score for plain sentences is taken off.
    """
    check_sentence(words)
    return sentence_vectors([words])[0] - PLAIN_WEIGHT * plain_vector()


@cache
def plain_vector() -> np.ndarray:
    return sentence_vectors(PLAIN_SENTENCES).mean(axis=0)


def scores_of(vectors: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Takes `PACKED` vectors. It uses one thread, where a matrix product would start as many as there are cores."""
    codes = vectors["code"]
    scores = np.empty(len(codes), np.float32)
    for start in range(0, len(codes), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.einsum("ij,j->i", codes[block].astype(np.float32), direction.astype(np.float32), out=scores[block])
    return scores * vectors["scale"]
