import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from sitewatch import SettingsError, assets
from sitewatch.inference.text_encoder import sentence_vectors
from sitewatch.inference.text_encoder_files import FOLDER_VARIABLE, TOKENIZER, WEIGHTS, local_folder
from sitewatch.inference.verifier import BEHAVIOUR_QUESTION, Sentences


def test_vectors_are_those_that_transformers_made_for_the_shipped_sentences(text_encoder):
    shipped = Sentences.read(assets.SENTENCES)
    first_answer = next(iter(shipped.questions[BEHAVIOUR_QUESTION].values()))
    vectors = sentence_vectors([first_answer[0], first_answer[1].upper()])
    assert vectors.dtype == np.float32
    assert np.allclose(vectors, shipped.vectors[BEHAVIOUR_QUESTION][:2], atol=1e-3)


@pytest.mark.parametrize(("text", "why"), [("", "no words"), (" ?! ", "no words"), ("red " * 100, "the most is 300")])
def test_text_that_says_nothing_or_too_much_is_refused(text, why):
    with pytest.raises(SettingsError, match=why):
        sentence_vectors(["a person", text])


def test_text_is_never_cut_short_in_silence(text_encoder):
    with pytest.raises(SettingsError, match="too long"):
        sentence_vectors(["q x " * 70])


def test_a_named_folder_is_used_and_checked(text_encoder, tmp_path, monkeypatch):
    real = local_folder()
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(SettingsError, match=f"has no {WEIGHTS}"):
        sentence_vectors(["a person"])
    (tmp_path / TOKENIZER).symlink_to(real / TOKENIZER)
    with (real / WEIGHTS).open("rb") as whole:
        (tmp_path / WEIGHTS).write_bytes(whole.read(100_000))
    with pytest.raises(SettingsError, match="damaged"):
        sentence_vectors(["a person"])
    (tmp_path / WEIGHTS).unlink()
    (tmp_path / WEIGHTS).symlink_to(real / WEIGHTS)
    assert np.array_equal(sentence_vectors(["a person"]), text_encoder.encode(["a person"]))


def test_with_no_network_the_message_says_what_to_fetch_and_where_to_put_it(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "HF_HUB_CACHE": str(tmp_path)}
        program = "from sitewatch.inference.text_encoder import sentence_vectors; sentence_vectors(['a person'])"
        ran = subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | hub | {FOLDER_VARIABLE: ""},
            capture_output=True,
            text=True,
        )
    message = ran.stderr.splitlines()[-1]
    assert all(part in message for part in ("TextEncoderMissing", WEIGHTS, TOKENIZER, "813 MB", FOLDER_VARIABLE))
