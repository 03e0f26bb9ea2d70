"""The file from which a run resumes."""

import json
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from sitewatch.core.errors import SettingsError
from sitewatch.inference.torch_weights import read_tensors, write_tensors
from sitewatch.training.recipe import PATH_SETTINGS, Recipe

CHECKPOINT_FILE = "checkpoint.safetensors"
CHECKPOINT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, Tensor]
    history: list[dict[str, float]]

    def write(self, folder: Path, recipe: Recipe) -> None:
        facts = {"version": CHECKPOINT_VERSION, "recipe": _identity(recipe), "history": self.history}
        write_tensors(folder / CHECKPOINT_FILE, self.tensors, {"run": json.dumps(facts)})


def read_checkpoint(folder: Path, recipe: Recipe) -> Checkpoint | None:
    """Reads a checkpoint, which must be of this recipe."""
    if not (path := folder / CHECKPOINT_FILE).exists():
        return None
    tensors, metadata = read_tensors(path)
    facts = json.loads(metadata.get("run", "{}"))
    if facts.get("version") != CHECKPOINT_VERSION:
        raise SettingsError(f"{path}: not a checkpoint that this version of Sitewatch can resume")
    before = _identity(Recipe.model_validate(facts["recipe"] | {"distil_from": recipe.distil_from}))
    now = _identity(recipe)
    if differing := [key for key in now if before[key] != now[key]]:
        raise SettingsError(
            f"{folder} holds a run with other settings for {', '.join(differing)}; train into another folder"
        )
    return Checkpoint(tensors, facts["history"])


def _identity(recipe: Recipe) -> dict[str, object]:
    """Gives the settings that may not change in mid-run. Files may move, and the run may be made longer or shorter."""
    return recipe.model_dump(mode="json", exclude={**dict.fromkeys(PATH_SETTINGS, True), "schedule": {"epochs"}})
