"""From a run's weights to one ONNX file that carries its card."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.core.letterbox import STRIDE, resize
from sitewatch.files.atomic import replacing
from sitewatch.inference.card import CARD_KEY, ModelCard, SecondLook
from sitewatch.inference.detector import CardDetector
from sitewatch.inference.model_file import ModelFile
from sitewatch.inference.torch_weights import read_network, read_tensors
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.devices import as_input
from sitewatch.networks.embedder import Embedder
from sitewatch.networks.teacher import SIZE, PatchEncoder, PatchHeads
from sitewatch.training.corpus import Example, read_corpus
from sitewatch.training.graphs import store_weights, traced
from sitewatch.training.quantising import quantised
from sitewatch.training.recipe import Recipe, TeacherSettings
from sitewatch.training.run import BEST_FILE, TEACHER_FILE
from sitewatch.training.validation import MIN_SCORE, found_by, validate

CALIBRATION_PICTURES = 100
SCORE_TOLERANCE = 0.02
BOX_TOLERANCE = 0.02
"""As a share of the input size. The differences come from storing weights in 16 bits."""
SECOND_LOOK_TOLERANCE = 0.1
"""Its weights are stored in 8 bits."""


class _Exported(nn.Module):
    def __init__(self, network: YoloNetwork | Embedder) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network.detect(images) if isinstance(self.network, YoloNetwork) else self.network(images)


class _Teacher(nn.Module):
    def __init__(self, path: Path, look: SecondLook) -> None:
        super().__init__()
        tensors, metadata = read_tensors(path)
        settings = TeacherSettings.model_validate_json(metadata["teacher"])
        self.encoder = PatchEncoder(settings.model)
        self.heads = PatchHeads(self.encoder.channels, len(settings.classes))
        self.heads.load_state_dict(tensors, strict=False)  # Layers that a stored teacher lacks start as no-ops.
        self.asked = [settings.classes.index(name) for name in look.suspicion]

    def forward(self, images: Tensor) -> Tensor:
        return self.heads(self.encoder(images))[:, self.asked].sigmoid()


def export(source: Path, out: Path) -> ModelCard:
    """Writes the model of a run's folder, or of its weights file, once it gives what torch gives."""
    weights = _weights_of(source)
    network, card = read_network(weights)
    model = _first_graph(network, card)
    store_weights(model, TensorProto.FLOAT16)
    teacher = _teacher_beside(weights, card)
    module = _Exported(network).eval()
    size = card.input.size
    with _on_trial(model, teacher, card, out) as file:
        if isinstance(network, YoloNetwork):
            difference = _difference(module, file, 0, size, max(STRIDE, size - 2 * STRIDE))
            _require("boxes", difference[:, :4].max() / size, BOX_TOLERANCE)
            _require("scores", difference[:, 4:].max(), SCORE_TOLERANCE)
        else:
            _require("embeddings", _difference(module, file, 0, size // 2, size).max(), SCORE_TOLERANCE)
    return card


def export_int8(source: Path, out: Path, recipe: Recipe, max_loss: float) -> tuple[ModelCard, float, float]:
    """Quantises a detector on the recipe's pictures. Returns its mean AP50 in floats, and as it was written."""
    weights = _weights_of(source)
    network, card = read_network(weights)
    if not isinstance(network, YoloNetwork) or (card.classes, card.input) != (recipe.classes, recipe.input):
        raise SettingsError(f"{weights}: its classes or its input are not those of the recipe")
    corpus = read_corpus(recipe)
    card = card.model_copy(update={"quantised": True})

    def score(find: Callable[[Example], Detections]) -> float:
        result = validate(list(map(find, corpus.val)), corpus.val, card.classes, card.input, {})
        if result.mean_ap50 is None:
            raise SettingsError("the validation pictures have no boxes, so the cost of quantising cannot be measured")
        return result.mean_ap50

    before = score(partial(found_by, network, shape=card.input))
    chosen = np.random.default_rng(0).permutation(len(corpus.train))[:CALIBRATION_PICTURES]
    images = (card.input.letterbox(each.size).apply(each.read()) for each in (corpus.train[row] for row in chosen))
    model = quantised(_first_graph(network, card), (as_input(image[None]).numpy() for image in images))
    teacher = _teacher_beside(weights, card)
    with _on_trial(model, teacher, card, out) as file:
        detector = CardDetector(file, card)
        after = score(lambda example: detector(example.read(), MIN_SCORE))
        if before - after > max_loss:
            raise SitewatchError(
                f"not exported: quantising lowers AP50 from {before:.1f} to {after:.1f}; see --max-loss"
            )
    return card, before, after


def _weights_of(source: Path) -> Path:
    weights = source / BEST_FILE if source.is_dir() else source
    if not weights.is_file():
        raise SettingsError(f"{source}: no trained model is there")
    return weights


def _teacher_beside(weights: Path, card: ModelCard) -> _Teacher | None:
    return _Teacher(weights.with_name(TEACHER_FILE), card.second_look).eval() if card.second_look else None


def _first_graph(network: YoloNetwork | Embedder, card: ModelCard) -> onnx.ModelProto:
    module = _Exported(network).eval()
    size = card.input.size
    free = {0: torch.export.Dim("count")}
    if isinstance(network, Embedder):
        return traced(module, (2, 3, size, size // 2), free, "images", "embeddings")
    free |= {axis: STRIDE * torch.export.Dim(name, min=1, max=256) for axis, name in ((2, "down"), (3, "across"))}
    return traced(module, (2, 3, 128, 160), free, "images", "slots")


@contextmanager
def _on_trial(model: onnx.ModelProto, teacher: _Teacher | None, card: ModelCard, out: Path) -> Iterator[ModelFile]:
    """Gives the whole file to be tried, and writes it to `out` only if that raises nothing."""
    if teacher:
        second = traced(teacher, (1, 3, SIZE, SIZE), None, "crop", "chances")
        store_weights(second, TensorProto.INT8)
        model = onnx.compose.merge_models(model, second, io_map=[], prefix2="second_look/")
    helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as trial:
        trial.write_bytes(model.SerializeToString())
        file = ModelFile(trial)
        if teacher:
            _require("second look", _difference(teacher, file, 1, SIZE, SIZE).max(), SECOND_LOOK_TOLERANCE)
        yield file


@torch.no_grad()
def _difference(module: nn.Module, file: ModelFile, part: int, width: int, height: int) -> np.ndarray:
    """Measures how far torch and the file differ, on a picture of coloured blobs."""
    pixels = resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), dtype=np.uint8), (width, height))[None]
    return np.abs(file.compile((1, height, width), part, exact=True)(pixels) - module(as_input(pixels)).numpy())


def _require(what: str, difference: float, tolerance: float) -> None:
    if not difference <= tolerance:
        raise SitewatchError(f"not exported: the {what} of the ONNX graph differ from torch's by {difference:.3f}")
