"""One training run, kept in a folder from which it can resume."""

import ctypes
import json
import platform
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from sitewatch.core.card import ModelCard
from sitewatch.core.errors import SettingsError
from sitewatch.core.files import write_whole
from sitewatch.draw.curves import training_curves
from sitewatch.labels.anchors import anchor_fit, cluster_anchors
from sitewatch.training.batches import Batches
from sitewatch.training.corpus import read_corpus
from sitewatch.training.learner import Learner
from sitewatch.training.recipe import Recipe
from sitewatch.training.validation import Validation, validate
from sitewatch.training.weights import read_tensors, write_network, write_tensors

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    loss: float
    note: str = ""
    """A line worth keeping, such as an epoch's scores."""


class Run:
    def __init__(self, recipe: Recipe, folder: Path, device: torch.device) -> None:
        self.recipe, self.folder = recipe, folder
        self.best = folder / "best.safetensors"
        self._checkpoint = folder / "checkpoint.safetensors"
        self._history: list[dict[str, float]] = []
        saved = self._read_checkpoint() if self._checkpoint.exists() else None
        if saved is None and self.best.exists():
            raise SettingsError(f"{folder} holds a trained model but no checkpoint; train into another folder")

        folder.mkdir(parents=True, exist_ok=True)
        self._corpus = read_corpus(recipe)
        self._batches = Batches(self._corpus.train, recipe)
        torch.manual_seed(recipe.seed)
        network = recipe.network.build(len(recipe.classes), recipe.pretrained and saved is None)
        self._opening = f"{len(self._corpus.train)} examples to train on, {len(self._corpus.val)} to validate on"
        if saved is None and recipe.anchors != "fixed":
            sizes = self._batches.box_sizes()
            anchors = cluster_anchors(sizes, network.anchors.numel() // 2, recipe.anchors, recipe.seed)
            network.anchors.copy_(torch.from_numpy(anchors).view_as(network.anchors))
            self._opening += f"; the anchors reach {anchor_fit(sizes, anchors):.1%} of the boxes"
        self._learner = Learner(network, recipe, self._batches.steps_per_epoch, device)
        if saved is not None:
            self._learner.restore(saved)
            self._opening += f"; resuming after step {self._learner.step}"

    def __iter__(self) -> Iterator[Progress]:
        """Train to the end of the schedule, reporting after each step."""
        _keep_freed_memory()
        learner = self._learner
        yield Progress(learner.step, learner.steps, 0, self._opening)
        losses: dict[str, list[float]] = defaultdict(list)
        saved_at = time.monotonic()
        while learner.step < learner.steps:
            terms = learner.learn(self._batches[learner.step])
            for name, value in terms.items():
                losses[f"loss {name}"].append(value)
            note = ""
            if learner.step % learner.steps_per_epoch == 0:
                note = self._end_epoch({name: round(float(np.mean(values)), 4) for name, values in losses.items()})
                losses.clear()
            if note or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._write_checkpoint()
                saved_at = time.monotonic()
            yield Progress(learner.step, learner.steps, sum(terms.values()), note)

    def _end_epoch(self, losses: dict[str, float]) -> str:
        with self._learner.autocast():
            result = validate(self._learner.average, self._corpus.val, self.recipe.classes, self.recipe.input)
        if all(result.merit >= row["merit"] for row in self._history):
            write_network(self.best, self._learner.average, self._card(result))
        epoch = len(self._history) + 1
        self._history.append({"epoch": epoch, **losses, **result.scores, "merit": result.merit})
        write_whole(self.folder / "history.jsonl", "".join(json.dumps(row) + "\n" for row in self._history))
        write_whole(self.folder / "curves.png", training_curves(self._history))
        scores = ", ".join(f"{name} {value:.1f}" for name, value in result.scores.items())
        return f"epoch {epoch}: loss {sum(losses.values()):.3f}, {scores or 'no true boxes to validate on'}"

    def _card(self, result: Validation) -> ModelCard:
        recipe = self.recipe
        return ModelCard(
            name=recipe.name,
            classes=recipe.classes,
            input=recipe.input,
            thresholds=result.thresholds,
            network=recipe.network.model_dump(),
            anchors=self._learner.average.anchors.view(-1, 2).double().round(decimals=1).tolist(),
            data=tuple(dict.fromkeys(source.credit or source.labels.name for source in recipe.train)),
            scores=result.scores,
        )

    def _write_checkpoint(self) -> None:
        facts = {"version": CHECKPOINT_VERSION, "recipe": _identity(self.recipe), "history": self._history}
        write_tensors(self._checkpoint, self._learner.state(), {"run": json.dumps(facts)})

    def _read_checkpoint(self) -> dict[str, torch.Tensor]:
        tensors, metadata = read_tensors(self._checkpoint)
        facts = json.loads(metadata.get("run", "{}"))
        if facts.get("version") != CHECKPOINT_VERSION:
            raise SettingsError(f"{self._checkpoint}: not a checkpoint that this version of Sitewatch can resume")
        if changed := [key for key, value in facts["recipe"].items() if _identity(self.recipe).get(key) != value]:
            raise SettingsError(
                f"{self.folder} holds a run with other settings for {', '.join(changed)}; train into another folder"
            )
        self._history = facts["history"]
        return tensors


def _identity(recipe: Recipe) -> dict[str, object]:
    """The settings that may not change in mid-run. The data may move, and the run may be made longer or shorter."""
    return recipe.model_dump(mode="json", exclude={"data_folder": True, "schedule": {"epochs"}})


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel at once, and faulting them in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
