"""Makes the verifier's two files from SigLIP: the vectors of its sentences, and a faster, smaller image encoder."""

from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto
from torch.utils.data import DataLoader

from sitewatch.core.boxes import as_boxes
from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.core.letterbox import resize
from sitewatch.core.progress import Report, unreported
from sitewatch.files.atomic import replacing
from sitewatch.files.images import read_image
from sitewatch.inference.model_file import ModelFile
from sitewatch.inference.verifier import Sentences
from sitewatch.networks.devices import as_input
from sitewatch.networks.siglip import Siglip
from sitewatch.networks.token_merging import MergingEncoder
from sitewatch.system.machine import usable_cores
from sitewatch.training.compression import with_4_bit_weights
from sitewatch.training.distillation import distilled
from sitewatch.training.graphs import store_weights, traced
from sitewatch.training.recipe import VerifierRecipe
from sitewatch.training.views import Picture, Views

ENCODER_FILE = "verifier.onnx"
SENTENCES_FILE = "sentences.safetensors"
OPSET = 21
"""The first that has 4-bit tensors."""
MIN_COSINE = 0.9
"""The file's vector must be this like that of the encoder from which it is made."""
MAX_PIXELS = 2 * 10**9
"""The training pictures are all held in memory, at three bytes a pixel."""


def make_verifier(recipe: VerifierRecipe, folder: Path, device: torch.device, report: Report = unreported) -> None:
    """An encoder that is already in the folder is kept, so that new sentences take only seconds and need no data."""
    siglip = Siglip(recipe.model)
    folder.mkdir(parents=True, exist_ok=True)
    questions = recipe.spelled_out()
    vectors = {
        question: siglip.sentence_vectors([sentence for each in answers.values() for sentence in each]).numpy()
        for question, answers in questions.items()
    }
    Sentences(questions, vectors, siglip.temperature).write(folder / SENTENCES_FILE)
    if (folder / ENCODER_FILE).exists():
        return
    if recipe.train:
        sentences = torch.as_tensor(np.concatenate(list(vectors.values())), device=device)
        views = Views(_pictures(recipe), siglip.size, recipe.batch, recipe.seed)
        workers = usable_cores() - 1 if sentences.is_cuda else 0
        stacks = DataLoader(views, batch_size=None, num_workers=workers, pin_memory=sentences.is_cuda)
        encoder = distilled(siglip.vision, recipe, stacks, sentences, report)
    else:
        encoder = MergingEncoder(siglip.vision, recipe.tokens)
    _write_encoder(encoder, siglip.size, folder / ENCODER_FILE)


def _pictures(recipe: VerifierRecipe) -> list[Picture]:
    samples = [(sample, source) for source in recipe.train for sample in source.read(recipe.data_folder).samples]
    if not 0 < (pixels := sum(sample.size[0] * sample.size[1] for sample, _ in samples)) <= MAX_PIXELS:
        raise SettingsError(f"the training pictures must have from 1 to {MAX_PIXELS:,} pixels in all, not {pixels:,}")
    pictures = []
    for sample, source in samples:
        boxes = as_boxes([])
        if source.crops:
            people = sample.of_class(source.crops)
            boxes = people.boxes[~people.ignored]
        pictures.append(Picture(read_image(sample.image), boxes, source.weight))
    return pictures


def _write_encoder(encoder: MergingEncoder, size: int, path: Path) -> None:
    model = with_4_bit_weights(traced(encoder.eval(), (1, 3, size, size), None, "images", "vectors", OPSET))
    store_weights(model, TensorProto.FLOAT16)
    blobs = resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), dtype=np.uint8), (size, size))[None]
    with replacing(path) as trial:
        trial.write_bytes(model.SerializeToString())
        cosine = float(ModelFile(trial).compile((1, size, size))(blobs)[0] @ encoder(as_input(blobs))[0].numpy())
        if not cosine >= MIN_COSINE:
            raise SitewatchError(f"not written: the file's cosine to the encoder in torch is {cosine:.2f}")
