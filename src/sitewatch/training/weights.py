"""Tensors on disk. They are safetensors files, so opening one never runs code."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from sitewatch.core.card import CARD_KEY, ModelCard
from sitewatch.core.errors import SettingsError
from sitewatch.core.files import write_whole
from sitewatch.networks.detector import Detector
from sitewatch.networks.presets import NetworkSpec


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    write_whole(path, save({name: tensor.contiguous() for name, tensor in tensors.items()}, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise SettingsError(f"{path}: not readable as safetensors: {error}") from None


def write_network(path: Path, network: Detector, card: ModelCard) -> None:
    write_tensors(path, network.state_dict(), {CARD_KEY: card.model_dump_json()})


def read_network(path: Path) -> tuple[Detector, ModelCard]:
    tensors, metadata = read_tensors(path)
    if CARD_KEY not in metadata:
        raise SettingsError(f"{path}: it has no model card; use the best.safetensors that training wrote")
    card = ModelCard.parse(metadata[CARD_KEY], path)
    network: Detector = TypeAdapter(NetworkSpec).validate_python(card.network).build(len(card.classes))
    network.load_state_dict(tensors)
    return network.eval(), card
