"""One training run, kept in a folder from which it can resume."""

import ctypes
import json
import platform
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from sitewatch.core.card import ModelCard
from sitewatch.core.errors import SettingsError
from sitewatch.core.files import write_whole
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.draw.curves import training_curves
from sitewatch.labels.anchors import anchor_fit, cluster_anchors
from sitewatch.networks.detector import Detector
from sitewatch.training.batches import Batches
from sitewatch.training.corpus import read_corpus
from sitewatch.training.learner import Learner, autocast
from sitewatch.training.recipe import Recipe, credits
from sitewatch.training.teaching import teach
from sitewatch.training.validation import Validation, validate
from sitewatch.training.weights import read_tensors, start_from, write_network, write_tensors

BEST_FILE = "best.safetensors"
TEACHER_FILE = "teacher.safetensors"
CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 120


class Run:
    def __init__(self, recipe: Recipe, folder: Path, device: torch.device, report: Report = unreported) -> None:
        self.recipe, self.folder, self.device, self._report = recipe, folder, device, report
        self._checkpoint = folder / "checkpoint.safetensors"
        self._history: list[dict[str, float]] = []
        saved = self._read_checkpoint() if self._checkpoint.exists() else None
        if saved is None and (folder / BEST_FILE).exists():
            raise SettingsError(f"{folder} holds a trained model but no checkpoint; train into another folder")

        _keep_freed_memory()
        self._corpus = read_corpus(recipe)
        folder.mkdir(parents=True, exist_ok=True)
        examples = self._corpus.train
        self._teacher_chances: dict[str, np.ndarray] = {}
        if recipe.teacher:
            teaching = teach(self._corpus, recipe, folder, device, report)
            examples = teaching.train
            if recipe.teacher.second_look:
                self._teacher_chances = dict(zip(recipe.teacher.classes, teaching.val_chances.T, strict=True))
                about = {"teacher": recipe.teacher.model_dump_json()}
                write_tensors(folder / TEACHER_FILE, teaching.heads.state_dict(), about)
        self._batches = Batches(examples, recipe)

        torch.manual_seed(recipe.seed)
        network = recipe.network.build(len(recipe.classes)) if saved else self._starting_network()
        self._learner = Learner(network, recipe, self._batches.steps_per_epoch, device)
        if saved:
            self._learner.restore(saved)

    def train(self) -> None:
        """Go on to the end of the schedule."""
        learner = self._learner
        note = f"{len(self._corpus.train)} examples to train on, {len(self._corpus.val)} to validate on"
        self._report(Progress("training", learner.step, learner.steps, f"{note}; {learner.step} steps done"))
        losses: dict[str, list[float]] = defaultdict(list)
        saved_at = time.monotonic()
        while learner.step < learner.steps:
            for name, value in learner.learn(self._batches[learner.step]).items():
                losses[f"loss {name}"].append(value)
            note = ""
            if learner.step % learner.steps_per_epoch == 0:
                note = self._end_epoch({name: round(float(np.mean(values)), 4) for name, values in losses.items()})
                losses.clear()
            if note or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._write_checkpoint()
                saved_at = time.monotonic()
            self._report(Progress("training", learner.step, learner.steps, note))

    def _starting_network(self) -> Detector:
        recipe = self.recipe
        network = recipe.network.build(len(recipe.classes), recipe.pretrained and not recipe.start_from)
        if recipe.start_from:
            start_from(recipe.start_from, network, recipe.classes)
        elif recipe.anchors != "fixed":
            sizes = self._batches.box_sizes()
            anchors = cluster_anchors(sizes, network.anchors.numel() // 2, recipe.anchors, recipe.seed)
            network.anchors.copy_(torch.from_numpy(anchors).view_as(network.anchors))
            self._report(Progress("anchors", 1, 1, f"the anchors reach {anchor_fit(sizes, anchors):.1%} of the boxes"))
        return network

    def _end_epoch(self, losses: dict[str, float]) -> str:
        recipe, network = self.recipe, self._learner.average
        with autocast(self.device, recipe.schedule.precision):
            result = validate(network, self._corpus.val, recipe.classes, recipe.input, self._teacher_chances)
        if not self._history:
            self._write_checkpoint()  # A model without a checkpoint beside it could not be resumed.
        if all(result.merit >= row["merit"] for row in self._history):
            write_network(self.folder / BEST_FILE, network, self._card(result))
        epoch = self._learner.step // self._learner.steps_per_epoch
        self._history.append({"epoch": epoch, **losses, **result.scores, "merit": result.merit})
        write_whole(self.folder / "history.jsonl", "".join(json.dumps(row) + "\n" for row in self._history))
        write_whole(self.folder / "curves.png", training_curves(self._history))
        scores = "; ".join(f"{name} {value:.1f}" for name, value in result.scores.items())
        return f"epoch {epoch}: loss {sum(losses.values()):.3f}; {scores or 'no true boxes to validate on'}"

    def _card(self, result: Validation) -> ModelCard:
        recipe = self.recipe
        return ModelCard(
            name=recipe.name,
            classes=recipe.classes,
            input=recipe.input,
            thresholds=result.thresholds,
            second_look=result.second_look,
            network=recipe.network.model_dump(),
            anchors=self._learner.average.anchors.view(-1, 2).double().round(decimals=1).tolist(),
            data=credits(recipe.train),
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
        before, now = _identity(Recipe.model_validate(facts["recipe"])), _identity(self.recipe)
        if changed := [key for key in now if before[key] != now[key]]:
            raise SettingsError(
                f"{self.folder} holds a run with other settings for {', '.join(changed)}; train into another folder"
            )
        self._history = facts["history"]
        return tensors


def _identity(recipe: Recipe) -> dict[str, object]:
    """The settings that may not change in mid-run. Files may move, and the run may be made longer or shorter."""
    return recipe.model_dump(mode="json", exclude={"data_folder": True, "start_from": True, "schedule": {"epochs"}})


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel at once, and faulting them in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
