"""Trains variants of one recipe over several seeds, and compares their scores."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from pydantic import Field

from sitewatch.core.errors import SettingsError
from sitewatch.core.progress import Progress, Report
from sitewatch.core.settings import Settings, validated
from sitewatch.files.yaml_files import read_yaml
from sitewatch.training.checkpoint import read_checkpoint
from sitewatch.training.recipe import Recipe, changed, recipe_of
from sitewatch.training.run import HISTORY_FILE, Run


class Study(Settings):
    recipe: dict[str, Any]
    rows: dict[str, dict[str, Any] | None] = Field(min_length=1)
    """By name, the changes to the recipe."""
    cumulative: bool = True
    """Whether a row keeps the changes of the rows above it, and is compared with the one above, not the first."""
    seeds: tuple[Annotated[int, Field(ge=0)], ...] = Field(default=(0, 1), min_length=1)


@dataclass(frozen=True)
class Variant:
    name: str
    runs: list[dict[str, float]]
    """The last epoch's AP50 by class, for each seed that has finished. The best epoch's would flatter it."""

    @property
    def means(self) -> np.ndarray:
        return np.array([np.mean(list(scores.values())) for scores in self.runs if scores])

    def verdict(self, base: "Variant") -> str:
        if min(len(self.means), len(base.means)) < 2:
            return "too few seeds to tell"
        if self.means.min() > base.means.max():
            return "higher with every seed"
        return "lower with every seed" if self.means.max() < base.means.min() else "within the spread"


class Ablation:
    def __init__(self, path: Path, folder: Path, data_folder: Path | None = None) -> None:
        self.study = validated(Study, read_yaml(path), path)
        self._folder = folder
        self._recipes: dict[str, Recipe] = {}
        values = self.study.recipe
        for name, changes in self.study.rows.items():
            values = changed(values if self.study.cumulative else self.study.recipe, changes or {})
            recipe = recipe_of({"name": name, **values}, f"{path}: {name}", path.parent, data_folder)
            if not isinstance(recipe, Recipe):
                raise SettingsError(f"{path}: {name}: only detectors can be compared")
            self._recipes[name] = recipe

    def run(self, device: torch.device, report: Report) -> None:
        """Trains what is unfinished. Several processes may do so at once, and each leaves alone what another has."""
        for name, recipe, folder in self._runs():
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout), FileLock(folder / "lock", blocking=False):
                checkpoint = read_checkpoint(folder, recipe)
                if not checkpoint or len(checkpoint.history) < recipe.schedule.epochs:
                    Run(recipe, folder, device, _prefixed(f"{name}, seed {recipe.seed}", report)).train()

    def rows(self) -> list[Variant]:
        rows = {name: Variant(name, []) for name in self._recipes}
        for name, recipe, folder in self._runs():
            lines = (folder / HISTORY_FILE).read_text().splitlines() if (folder / HISTORY_FILE).exists() else []
            if len(lines) >= recipe.schedule.epochs:
                scores = json.loads(lines[-1])
                rows[name].runs.append(
                    {each: scores[key] for each in recipe.classes if (key := f"AP50 {each}") in scores}
                )
        return list(rows.values())

    def _runs(self) -> Iterator[tuple[str, Recipe, Path]]:
        """Orders the runs a seed at a time, so that an interrupted study has something for every row."""
        for seed in dict.fromkeys(self.study.seeds):
            for number, (name, recipe) in enumerate(self._recipes.items(), 1):
                yield name, recipe.model_copy(update={"seed": seed}), self._folder / f"row-{number}" / f"seed-{seed}"


def _prefixed(prefix: str, report: Report) -> Report:
    def prefixed(news: Progress) -> None:
        report(replace(news, task=f"{prefix}: {news.task}", note=news.note and f"{prefix}: {news.note}"))

    return prefixed
