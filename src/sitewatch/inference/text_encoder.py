"""SigLIP's text encoder, which puts a user's own words into the verifier's space of vectors.

It is a transformer of twelve layers, run by numpy on the published weights. They are mapped and not read, so loading
takes no time, and the system can take their memory back between queries.
"""

import json
import math
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from threadpoolctl import threadpool_limits

from sitewatch.core.errors import SettingsError
from sitewatch.core.progress import Report, unreported
from sitewatch.inference.text_encoder_files import TOKENIZER, WEIGHTS, WHAT_TO_FETCH, fetch, local_folder

TOKENS = 64
PADDING_ID = 1
"""SigLIP was trained on sentences padded to 64 tokens with this id, and with no attention mask."""
MAX_CHARACTERS = 300
LAYERS = 12
HEADS = 12
BATCH = 4
VOCABULARY_SHAPE = (32000, 768)
_PREFIX = "text_model."
_loading = threading.Lock()


def sentence_vectors(sentences: Sequence[str]) -> np.ndarray:
    """Gives a unit row for each sentence. The encoder is fetched first, if this machine lacks it."""
    for sentence in sentences:
        check_sentence(sentence)
    return load_text_encoder().encode(sentences)


def check_sentence(sentence: str) -> None:
    """Refuses what can be refused without the encoder, so that nobody waits for a download to hear it."""
    if len(sentence) > MAX_CHARACTERS:
        raise SettingsError(f"the text has {len(sentence)} characters, and the most is {MAX_CHARACTERS}")
    if not any(character.isalnum() for character in sentence):
        raise SettingsError("the text has no words; describe what is seen, such as 'a person in a red jacket'")


def load_text_encoder(report: Report = unreported) -> "TextEncoder":
    """There is one in a process. `report` hears of a download, which also draws its own bar."""
    with _loading:
        return _encoder_in(local_folder() or fetch(report))


class TextEncoder:
    """Threads may share it."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self._weights = _mapped_weights(folder / WEIGHTS)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception:  # The library raises nothing more exact.
            raise _wrong_file(folder / TOKENIZER) from None
        if self._tokenizer.get_vocab_size() != VOCABULARY_SHAPE[0]:
            raise _wrong_file(folder / TOKENIZER)

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        """Gives a unit row for each sentence."""
        tokenised = [self._tokens(sentence) for sentence in sentences]
        with threadpool_limits(1, "blas"):  # On a busy machine, threads that wait for each other are many times slower.
            batches = [self._vectors(tokenised[first : first + BATCH]) for first in range(0, len(tokenised), BATCH)]
        return np.concatenate([np.zeros((0, VOCABULARY_SHAPE[1]), np.float32), *batches])

    def _tokens(self, sentence: str) -> list[int]:
        check_sentence(sentence)
        tokens = self._tokenizer.encode(sentence.encode(errors="replace").decode().lower()).ids
        if len(tokens) > TOKENS:
            raise SettingsError(f"the text is too long for the encoder, which reads about 40 words ({TOKENS} tokens)")
        return tokens + [PADDING_ID] * (TOKENS - len(tokens))

    def _vectors(self, tokens: list[list[int]]) -> np.ndarray:
        states = self._weights["embeddings.token_embedding.weight"][np.array(tokens)]
        states += self._weights["embeddings.position_embedding.weight"]
        for index in range(LAYERS):
            layer = f"encoder.layers.{index}"
            states += self._attention(f"{layer}.self_attn", self._normalised(f"{layer}.layer_norm1", states))
            hidden = _gelu(self._linear(f"{layer}.mlp.fc1", self._normalised(f"{layer}.layer_norm2", states)))
            states += self._linear(f"{layer}.mlp.fc2", hidden)
        pooled = self._linear("head", self._normalised("final_layer_norm", states[:, -1]))
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)

    def _attention(self, name: str, states: np.ndarray) -> np.ndarray:
        queries, keys, values = (
            self._linear(f"{name}.{part}_proj", states).reshape(len(states), TOKENS, HEADS, -1).swapaxes(1, 2)
            for part in "qkv"
        )
        logits = queries @ keys.swapaxes(2, 3) / math.sqrt(keys.shape[-1])
        shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
        mixed = shares @ values / shares.sum(axis=-1, keepdims=True)
        return self._linear(f"{name}.out_proj", mixed.swapaxes(1, 2).reshape(states.shape))

    def _linear(self, name: str, states: np.ndarray) -> np.ndarray:
        rows = states.reshape(-1, states.shape[-1]) @ self._weights[f"{name}.weight"].T  # One product is the fastest.
        return rows.reshape(*states.shape[:-1], -1) + self._weights[f"{name}.bias"]

    def _normalised(self, name: str, states: np.ndarray) -> np.ndarray:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + 1e-6)
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


@cache
def _encoder_in(folder: Path) -> TextEncoder:
    return TextEncoder(folder)


def _gelu(values: np.ndarray) -> np.ndarray:
    return 0.5 * values * (1 + np.tanh(math.sqrt(2 / math.pi) * values * (1 + 0.044715 * values * values)))


def _mapped_weights(path: Path) -> dict[str, np.ndarray]:
    """The library checks the file, but would copy each tensor, so the views are made from its header."""
    try:
        with safe_open(path, "np") as file:
            vocabulary = file.get_slice(f"{_PREFIX}embeddings.token_embedding.weight")
            if (tuple(vocabulary.get_shape()), vocabulary.get_dtype()) != (VOCABULARY_SHAPE, "F32"):
                raise _wrong_file(path)
    except SafetensorError:
        raise _wrong_file(path) from None
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name.removeprefix(_PREFIX): content[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
        if name.startswith(_PREFIX)
    }


def _wrong_file(path: Path) -> SettingsError:
    return SettingsError(f"{path}: it is damaged, or belongs to another model; delete it, or {WHAT_TO_FETCH}")
