"""Tensors on disk. They are safetensors or ONNX files, so opening one never runs code."""

from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from sitewatch.core.errors import SettingsError
from sitewatch.files.atomic import write_whole
from sitewatch.inference.card import CARD_KEY, ModelCard
from sitewatch.networks.detector import ANCHORS_PER_LEVEL, YoloNetwork
from sitewatch.networks.embedder import Embedder
from sitewatch.networks.presets import NetworkSpec

NETWORK_PREFIX = "network."
"""An exported file keeps each of the network's tensors under its torch name, after this."""


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    write_whole(path, save({name: tensor.contiguous() for name, tensor in tensors.items()}, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        if path.suffix.lower() == ".onnx":
            return _read_onnx(path)
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (OSError, SafetensorError, DecodeError) as error:
        raise SettingsError(f"{path}: not readable as a model: {error}") from None


def _read_onnx(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    model = onnx.load(path, load_external_data=False)
    tensors = {
        stored.name.removeprefix(NETWORK_PREFIX): torch.tensor(onnx.numpy_helper.to_array(stored))
        for stored in model.graph.initializer
        if stored.name.startswith(NETWORK_PREFIX)
    }
    return tensors, {entry.key: entry.value for entry in model.metadata_props}


def write_network(path: Path, network: nn.Module, card: ModelCard) -> None:
    write_tensors(path, network.state_dict(), {CARD_KEY: card.model_dump_json()})


def read_network(path: Path) -> tuple[YoloNetwork | Embedder, ModelCard]:
    """Rebuilds a network from the `best.safetensors` of a run, or from an exported ONNX file."""
    tensors, metadata = read_tensors(path)
    if CARD_KEY not in metadata:
        raise SettingsError(
            f"{path}: it has no model card; use a best.safetensors or an ONNX file that Sitewatch wrote"
        )
    card = ModelCard.parse(metadata[CARD_KEY], path)
    if card.quantised:
        raise SettingsError(f"{path}: its weights are quantised; use the float model that it was made from")
    network: YoloNetwork | Embedder
    if card.input.region == "body":
        network = Embedder()
    else:
        network = TypeAdapter(NetworkSpec).validate_python(card.network).build(len(card.classes))
    network.load_state_dict(tensors)
    return network.eval(), card


def start_from(path: Path, network: YoloNetwork, classes: tuple[str, ...]) -> None:
    """Copies a trained model's weights and anchors into `network`. Only the outputs of new classes start anew."""
    trained, card = read_network(path)
    other = SettingsError(f"start_from: {path} holds another network than the recipe's: {card.network}")
    if not isinstance(trained, YoloNetwork):
        raise other
    # A model of one class never used that class's output.
    known = [name for name in classes if name in card.classes and len(card.classes) > 1]
    ours, theirs = ([*range(5), *(5 + names.index(name) for name in known)] for names in (classes, card.classes))
    tensors = trained.state_dict()
    try:
        for name, fresh in network.predictors.state_dict(prefix="predictors.").items():
            by_anchor = fresh.clone().unflatten(0, (ANCHORS_PER_LEVEL, -1))
            by_anchor[:, ours] = tensors[name].unflatten(0, (ANCHORS_PER_LEVEL, -1))[:, theirs]
            tensors[name] = by_anchor.flatten(0, 1)
        network.load_state_dict(tensors)
    except (RuntimeError, KeyError):
        raise other from None
