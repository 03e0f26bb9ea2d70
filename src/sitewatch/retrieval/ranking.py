"""Scores people's vectors against a description or a picture. One pass over all of them is fast enough."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from sitewatch.inference.text_encoder import check_sentence, sentence_vectors
from sitewatch.inference.verifier import DIMENSIONS, shipped_verifier

PACKED = np.dtype([("scale", "<f4"), ("code", "i1", DIMENSIONS)])
"""A vector in eight bits for each dimension."""
PLAIN_SENTENCES = ("a person", "a man", "a woman")
RERANKED = 256
NEIGHBOURS = 4
ALIKE_FROM = 0.92
"""Two views with a greater cosine probably show the same clothes."""
UPPER_SHARE = 0.6
_COLOURS = re.compile(
    r"\b(black|white|gr[ae]y|red|orange|yellow|green|blue|purple|pink|brown|beige|navy|maroon|violet|khaki|cream)\b",
    re.IGNORECASE,
)
_BLOCK = 256
"""So many rows, as floats, stay in the processor's cache."""


def packed(vector: np.ndarray) -> np.ndarray:
    scale = float(np.abs(vector).max()) / 127
    return np.array((scale, (vector / scale).round()), PACKED)


def unpacked(vectors: np.ndarray) -> np.ndarray:
    return vectors["code"] * vectors["scale"][..., None]


def person_vector(crops: Sequence[np.ndarray]) -> np.ndarray:
    """Gives one unit vector for some crops of a person, of which the best comes first.

    One crop's vector says much about the pose and the background, and the mean of a few says more about the clothes.
    """
    best, *others = crops
    height, width = best.shape[:2]
    upper_body = best[: max(round(UPPER_SHARE * height), width, 1)]
    total = np.sum([shipped_verifier().embed(crop) for crop in (upper_body, *(others or [best]))], axis=0)
    return total / np.linalg.norm(total)


@lru_cache(maxsize=64)
def direction_of(words: str) -> np.ndarray:
    """Gives the vector whose dot product with a person's is their score for these words.

    A clear picture matches every sentence about a person, so its score for plain sentences is taken off. SigLIP also
    heeds a garment more than its colour, so what the colours add to the sentence is counted twice.
    """
    check_sentence(words)
    colourless = _COLOURS.sub("", words)
    has_both = colourless != words and any(map(str.isalnum, colourless))
    vectors = sentence_vectors([words, colourless] if has_both else [words])
    return vectors[0] - plain_vector() + (vectors[0] - vectors[-1])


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


def ranked(scores: np.ndarray, vectors_at: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Gives the places of the views, the best first, and their final scores. `vectors_at` gives `PACKED` ones by place.

    Each of the best shares its score with those that look almost the same, which evens out the luck of one crop.
    Someone who was seen only once has no such neighbour, and keeps their own score.
    """
    order = np.argsort(-scores, kind="stable")
    final = scores[order]
    if len(best := order[:RERANKED]) > 1:
        vectors = unpacked(vectors_at(best))
        cosines = np.einsum("ik,jk->ij", vectors, vectors)
        np.fill_diagonal(cosines, 0)
        nearest = np.argsort(-cosines, axis=1)[:, :NEIGHBOURS]
        weights = ((np.take_along_axis(cosines, nearest, axis=1) - ALIKE_FROM) / (1 - ALIKE_FROM)).clip(0, 1)
        shared = (scores[best] + (weights * scores[best][nearest]).sum(axis=1)) / (1 + weights.sum(axis=1))
        again = np.argsort(-shared, kind="stable")
        order[:RERANKED] = best[again]
        final[:RERANKED] = shared[again]
    return order, final
