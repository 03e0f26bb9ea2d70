"""Scores people's vectors against a description or a picture. It is exact, since one pass over them is fast enough."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from sitewatch.inference.text_encoder import check_sentence, sentence_vectors
from sitewatch.inference.verifier import DIMENSIONS, shipped_verifier

PACKED = np.dtype([("scale", "<f4"), ("code", "i1", DIMENSIONS)])
"""A vector in eight bits for each dimension."""
PLAIN_SENTENCES = ("a person", "a man", "a woman")
COLOUR_WEIGHT = 0.5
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
    heeds a garment more than its colour, so what the colours add to the sentence is counted again.
    """
    check_sentence(words)
    colourless = _COLOURS.sub("", words)
    has_both = colourless != words and any(map(str.isalnum, colourless))
    vectors = sentence_vectors([words, colourless] if has_both else [words])
    return vectors[0] - plain_vector() + COLOUR_WEIGHT * (vectors[0] - vectors[-1])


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
