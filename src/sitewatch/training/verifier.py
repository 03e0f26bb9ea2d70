"""Makes the verifier's two files from SigLIP's published weights. Nothing is trained."""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from sitewatch.core.errors import SitewatchError
from sitewatch.core.letterbox import resize
from sitewatch.files.atomic import replacing
from sitewatch.inference.model_file import ModelFile
from sitewatch.inference.verifier import Sentences
from sitewatch.networks.devices import as_input
from sitewatch.networks.siglip import Siglip
from sitewatch.training.compression import with_4_bit_weights
from sitewatch.training.graphs import store_weights, traced
from sitewatch.training.recipe import VerifierRecipe

ENCODER_FILE = "verifier.onnx"
SENTENCES_FILE = "sentences.safetensors"
OPSET = 21
"""The first that has 4-bit tensors."""
MIN_COSINE = 0.9
"""The compressed encoder's vector must be this like the published one's."""


def make_verifier(recipe: VerifierRecipe, folder: Path) -> None:
    """An encoder that is already in the folder is kept, so that new sentences take only seconds."""
    siglip = Siglip(recipe.model)
    folder.mkdir(parents=True, exist_ok=True)
    questions = recipe.spelled_out()
    vectors = {
        question: siglip.sentence_vectors([sentence for each in answers.values() for sentence in each]).numpy()
        for question, answers in questions.items()
    }
    Sentences(questions, vectors, siglip.temperature).write(folder / SENTENCES_FILE)
    if not (folder / ENCODER_FILE).exists():
        _write_encoder(siglip, folder / ENCODER_FILE)


def _write_encoder(siglip: Siglip, path: Path) -> None:
    size = siglip.size
    model = with_4_bit_weights(traced(siglip, (1, 3, size, size), None, "images", "vectors", OPSET))
    store_weights(model, TensorProto.FLOAT16)
    blobs = resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), dtype=np.uint8), (size, size))[None]
    with replacing(path) as trial:
        trial.write_bytes(model.SerializeToString())
        cosine = float(ModelFile(trial).compile((1, size, size))(blobs)[0] @ siglip(as_input(blobs))[0].numpy())
        if not cosine >= MIN_COSINE:
            raise SitewatchError(f"not written: the compressed encoder's cosine to the published one is {cosine:.2f}")
