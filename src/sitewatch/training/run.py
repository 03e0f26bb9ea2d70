"""One training run, kept in a folder from which it can resume."""

import ctypes
import json
import platform
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from sitewatch.core.errors import SettingsError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.datasets.anchors import anchor_fit, cluster_anchors
from sitewatch.drawing.plots import training_curves
from sitewatch.files.atomic import write_whole
from sitewatch.inference.card import ModelCard
from sitewatch.inference.torch_weights import read_network, start_from, write_network, write_tensors
from sitewatch.networks.detector import YoloNetwork
from sitewatch.networks.devices import autocast
from sitewatch.system.machine import usable_cores
from sitewatch.training.batches import Batches
from sitewatch.training.checkpoint import Checkpoint, read_checkpoint
from sitewatch.training.corpus import Example, read_corpus
from sitewatch.training.process_group import ProcessGroup
from sitewatch.training.recipe import Recipe, as_yaml, credits
from sitewatch.training.teaching import teach
from sitewatch.training.trainer import Trainer
from sitewatch.training.validation import Validation, found_by, validate

BEST_FILE = "best.safetensors"
TEACHER_FILE = "teacher.safetensors"
RECIPE_FILE = "used-recipe.yaml"
HISTORY_FILE = "history.jsonl"
CHECKPOINT_SECONDS = 120
GPU_HELPERS = 12
"""The most processes that prepare batches for one GPU. On a CPU they would only take cores from the network."""
GOOD_FIT = 0.98
"""A model's own anchors are kept if they reach this share of the boxes."""


class Run:
    def __init__(self, recipe: Recipe, folder: Path, device: torch.device, report: Report = unreported) -> None:
        self._group = group = ProcessGroup(device)
        self.recipe = recipe
        self.folder = folder
        self._report = report if group.is_main else unreported
        saved = read_checkpoint(folder, recipe)
        if saved is None and (folder / BEST_FILE).exists():
            raise SettingsError(f"{folder} holds a trained model but no checkpoint; train into another folder")
        self._history = saved.history if saved else []

        _keep_freed_memory()
        self._guide = _read_guide(recipe.distil_from, recipe) if recipe.distil_from else None
        self._corpus = read_corpus(recipe)
        self._teacher_chances: dict[str, np.ndarray] = {}
        with group.main_first():  # It fetches pretrained weights and fills the teacher's cache for all.
            folder.mkdir(parents=True, exist_ok=True)
            examples = self._taught() if recipe.teacher else self._corpus.train
            torch.manual_seed(recipe.seed)
            network = recipe.network.build(len(recipe.classes)) if saved else self._starting_network(examples)
        self._batches = Batches(examples, recipe, group.rank, group.size)
        self._trainer = Trainer(network, recipe, self._batches.steps_per_epoch, group, self._guide)
        if saved:
            self._trainer.restore(saved.tensors)
        if group.is_main:
            write_whole(folder / RECIPE_FILE, as_yaml(recipe))

    def train(self) -> None:
        """Goes on to the end of the schedule."""
        trainer = self._trainer
        note = f"{len(self._corpus.train)} examples to train on, {len(self._corpus.val)} to validate on"
        self._report(Progress("training", trainer.step, trainer.steps, f"{note}; {trainer.step} steps done"))
        losses: dict[str, list[float]] = defaultdict(list)
        saved_at = time.monotonic()
        helpers = min(GPU_HELPERS, usable_cores() // self._group.size) if self._group.device.type == "cuda" else 0
        for batch in self._batches.starting_at(trainer.step, helpers):
            for name, value in trainer.learn(batch).items():
                losses[f"loss {name}"].append(value)
            note = ""
            if trainer.step % trainer.steps_per_epoch == 0:
                note = self._end_epoch({name: round(float(np.mean(values)), 4) for name, values in losses.items()})
                losses.clear()
            if note or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._write_checkpoint()
                saved_at = time.monotonic()
            self._report(Progress("training", trainer.step, trainer.steps, note))

    def _taught(self) -> list[Example]:
        teacher = self.recipe.teacher
        assert teacher
        teaching = teach(self._corpus, self.recipe, self.folder, self._group.device, self._report)
        if teacher.second_look and self._group.is_main:
            self._teacher_chances = dict(zip(teacher.classes, teaching.val_chances.T, strict=True))
            about = {"teacher": teacher.model_dump_json()}
            write_tensors(self.folder / TEACHER_FILE, teaching.heads.state_dict(), about)
        return teaching.train

    def _starting_network(self, examples: list[Example]) -> YoloNetwork:
        recipe = self.recipe
        network = recipe.network.build(len(recipe.classes), recipe.pretrained and not recipe.start_from)
        if recipe.start_from:
            start_from(recipe.start_from, network, recipe.classes)
        if self._guide:
            network.anchors.copy_(self._guide.anchors)
        if self._guide or recipe.anchors == "fixed":
            return network
        sizes = Batches(examples, recipe).box_sizes()
        anchors = network.anchors.view(-1, 2)
        if not recipe.start_from or (len(sizes) >= len(anchors) and anchor_fit(sizes, anchors.numpy()) < GOOD_FIT):
            anchors.copy_(torch.from_numpy(cluster_anchors(sizes, len(anchors), recipe.anchors, recipe.seed)))
            note = f"the anchors reach {anchor_fit(sizes, anchors.numpy()):.1%} of the boxes"
            self._report(Progress("anchors", 1, 1, note))
        return network

    def _end_epoch(self, losses: dict[str, float]) -> str:
        recipe = self.recipe
        network = self._trainer.ema
        group = self._group
        val = self._corpus.val
        with autocast(group.device, recipe.schedule.precision):
            found = group.gather([found_by(network, example, recipe.input) for example in group.shard(val)])
        if not group.is_main:
            return ""
        result = validate(found, val, recipe.classes, recipe.input, self._teacher_chances)
        if not self._history:
            self._write_checkpoint()  # A model without a checkpoint beside it could not be resumed.
        if all(result.fitness >= row["merit"] for row in self._history):
            write_network(self.folder / BEST_FILE, network, self._card(result))
        epoch = self._trainer.step // self._trainer.steps_per_epoch
        self._history.append({"epoch": epoch, **losses, **result.scores, "merit": result.fitness})
        write_whole(self.folder / HISTORY_FILE, "".join(json.dumps(row) + "\n" for row in self._history))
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
            verified=recipe.verifier,
            network=recipe.network.model_dump(),
            anchors=tuple(self._trainer.ema.anchors.view(-1, 2).double().round(decimals=1).tolist()),
            data=credits(recipe.train),
            scores=result.scores,
        )

    def _write_checkpoint(self) -> None:
        if self._group.is_main:
            Checkpoint(self._trainer.state(), self._history).write(self.folder, self.recipe)


def _read_guide(path: Path, recipe: Recipe) -> YoloNetwork:
    guide, card = read_network(path)
    strides = recipe.network.build(len(recipe.classes)).strides
    if not isinstance(guide, YoloNetwork) or (card.classes, guide.strides) != (recipe.classes, strides):
        raise SettingsError(f"distil_from: {path} must have the recipe's classes in their order, and strides {strides}")
    return guide


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel at once, and faulting them in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold = -1
        mmap_threshold = -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
