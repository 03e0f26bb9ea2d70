"""Fits the teacher to a corpus, and has it mend and complete the labels."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from sitewatch.core.boxes import as_boxes, from_centres, inside
from sitewatch.core.letterbox import resize
from sitewatch.core.progress import Progress, Report
from sitewatch.files.atomic import replacing
from sitewatch.inference.verifier import BEHAVIOUR_QUESTION, shipped_verifier
from sitewatch.networks.devices import as_input, autocast
from sitewatch.networks.teacher import GRID, SIZE, PatchEncoder, PatchHeads
from sitewatch.training.corpus import Corpus, Example, Truth
from sitewatch.training.degrade import degraded
from sitewatch.training.recipe import Augmentation, Recipe
from sitewatch.training.trainer import scheduler_for

BATCH = 64
FITTING_STEPS = 1200
ABSENT_UNDER = 0.1
PRESENT_OVER = 0.8
_IN_A_BOX = -0.4
"""The logit of extent from which a point belongs to a box."""
_MAP = 4 * GRID
"""The side of the maps on which boxes are drawn."""
_CENTRES = (np.stack(np.meshgrid(range(GRID), range(GRID)), axis=-1).reshape(-1, 2) + 0.5) / GRID
_PATCHES = from_centres(_CENTRES, np.full_like(_CENTRES, 1 / GRID))


@dataclass(frozen=True)
class Teaching:
    heads: PatchHeads
    train: list[Example]
    """With the teacher's boxes and corrections."""
    val_chances: np.ndarray
    """Per validation example and class of the teacher, its chance that the class is there."""


def teach(corpus: Corpus, recipe: Recipe, folder: Path, device: torch.device, report: Report) -> Teaching:
    assert recipe.teacher
    taught = [recipe.classes.index(name) for name in recipe.teacher.classes]
    shown = _sampled(corpus.train, taught, recipe.teacher.innocent_step)
    patches = _patch_features([*shown.values(), *corpus.val], recipe.teacher.model, folder, device, report)
    heads = _fitted_heads(patches, list(shown.values()), taught, report).requires_grad_(False)

    verified = _verified(list(shown.values()), recipe.teacher.classes, folder, report) if recipe.verifier else None

    train = list(corpus.train)
    val_chances = []
    for row, index in enumerate([*shown, *[None] * len(corpus.val)]):
        features = torch.tensor(patches[row]).float()
        chances = heads(features[None])[0].sigmoid().numpy()
        if index is None:
            val_chances.append(chances)
            continue
        if verified is not None:  # The teacher has learned the quirks of its sources, so it only draws the boxes.
            chances = np.where(np.isnan(verified[row]), chances, verified[row])
        evidence, extent = (layer(features).T.reshape(-1, GRID, GRID).numpy() for layer in (heads.shown, heads.extent))
        for column, class_index in enumerate(taught):
            truth = _mended(train[index], class_index, chances[column], evidence[column], extent[column])
            train[index] = replace(train[index], truth=truth)
    return Teaching(heads, train, np.array(val_chances))


def _sampled(examples: Sequence[Example], taught: list[int], step: int) -> dict[int, Example]:
    """Chooses the examples that the teacher sees, by index. A negative weighs as much as those that it stands for."""
    return {
        index: replace(example, weight=example.weight * step) if negative else example
        for index, example in enumerate(examples)
        if not (negative := (example.truth.presence[taught] == 0).all()) or index % step == 0
    }


def _cache_file(folder: Path, model: str, examples: Sequence[Example]) -> Path:
    key = hashlib.sha256(repr([model, *((each.image.name, each.window) for each in examples)]).encode())
    return folder / f"teacher-{key.hexdigest()[:12]}.npy"


def _verified(examples: Sequence[Example], classes: Sequence[str], folder: Path, report: Report) -> np.ndarray:
    """Gives the verifier's probability for each example and class, or NaN for a class that it does not know."""
    verifier = shipped_verifier()
    path = _cache_file(folder, verifier.sha256, examples)
    if not path.exists():
        vectors = []
        for example in examples:
            vectors.append(verifier.embed(example.read()))
            report(Progress("verifier", len(vectors), len(examples)))
        with replacing(path) as partial, partial.open("wb") as file:
            np.save(file, np.array(vectors, np.float16))
    answers = (verifier.ask(BEHAVIOUR_QUESTION, vector) for vector in np.load(path))
    return np.array([[answer.get(name, np.nan) for name in classes] for answer in answers])


def _patch_features(
    examples: Sequence[Example], model: str, folder: Path, device: torch.device, report: Report
) -> np.ndarray:
    """Computes the features once and keeps them on disk, 200 kB to an example. An interrupted pass resumes."""
    path = _cache_file(folder, model, examples)
    if not path.exists():
        encoder = PatchEncoder(model).to(device)
        partial = path.with_suffix(".partial")
        shape = len(examples), GRID**2, encoder.channels
        features = np.lib.format.open_memmap(partial, "r+" if partial.exists() else "w+", np.float16, shape)
        # Sharp stock photographs hold most of the positives, and the teacher must not learn that.
        wear = Augmentation(colour=0, blur=0.4, dim=0.05, grey=0.05)
        for start in range(0, len(examples), 8):
            if features[start : start + 8, -1].any(1).all():
                continue
            rng = np.random.default_rng(start)
            pixels = [degraded(resize(each.read(), (SIZE, SIZE)), wear, rng) for each in examples[start : start + 8]]
            with autocast(device, "auto"):
                features[start : start + 8] = encoder(as_input(np.stack(pixels), device)).half().cpu().numpy()
            report(Progress("teacher features", start + len(pixels), len(examples)))
        features.flush()
        del features
        partial.replace(path)
    return np.load(path, mmap_mode="r")


def _fitted_heads(patches: np.ndarray, examples: Sequence[Example], taught: list[int], report: Report) -> PatchHeads:
    presence = torch.tensor(np.array([example.truth.presence[taught] for example in examples], np.float32))
    extents = torch.tensor(np.array([[_extent(example, index) for index in taught] for example in examples]))
    weights = np.array([example.weight for example in examples])
    torch.manual_seed(0)
    heads = PatchHeads(patches.shape[2], len(taught))
    rng = np.random.default_rng(0)
    optimiser = torch.optim.AdamW(heads.parameters(), 0.004, weight_decay=0.05)
    scheduler = scheduler_for(optimiser, FITTING_STEPS, final=0)
    for step in range(FITTING_STEPS):
        rows = rng.choice(len(examples), BATCH, p=weights / weights.sum())
        features = torch.from_numpy(patches[rows]).float()
        loss = _known_loss(heads(features), presence[rows]) + _known_loss(heads.extent(features).mT, extents[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        scheduler.step()
        report(Progress("teacher learns", step + 1, FITTING_STEPS))
    return heads


def _known_loss(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return F.binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), (~wanted.isnan()).float())


def _extent(example: Example, index: int) -> np.ndarray:
    """Gives the share of each patch that a trusted box of this class covers, or NaN without one."""
    truth = example.truth
    boxes = truth.boxes[(truth.classes == index) & ~truth.ignored] / (example.size * 2)
    if example.rebox or not len(boxes):
        return np.full(GRID**2, np.nan, np.float32)
    return inside(_PATCHES, boxes).max(1).astype(np.float32)


def _mended(example: Example, index: int, chance: float, evidence: np.ndarray, extent: np.ndarray) -> Truth:
    """Gives the truth about one class, as the teacher corrects it."""
    truth = example.truth
    said = truth.presence[index]
    own = (truth.classes == index) & ~truth.ignored
    if own.any() and not example.rebox:
        return truth
    evidence, extent = (cv2.resize(values, (_MAP, _MAP)) for values in (evidence, extent))
    to_pixels = np.array(example.size * 2, np.float32) / _MAP
    if own.any():
        redrawn = [_box_around(extent, evidence + extent, box / to_pixels) * to_pixels for box in truth.boxes[own]]
        return _with(truth, index, np.unique(redrawn, axis=0), presence=1, boxed=True)
    if chance > (ABSENT_UNDER if said == 1 else PRESENT_OVER) and said != 0:
        # Others in the picture may be doing the same, so the rest of it is not background.
        return _with(truth, index, _box_around(extent, evidence + extent) * to_pixels, presence=1, boxed=False)
    if said == 0:
        return truth if chance < PRESENT_OVER else _with(truth, index, [], presence=np.nan, boxed=False)
    if said == 1:
        return _with(truth, index, [], presence=np.nan, boxed=False)
    return _with(truth, index, [], presence=chance, boxed=chance < ABSENT_UNDER)


def _box_around(extent: np.ndarray, strength: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """Gives the box of the blob of `extent` that holds the strongest point, or the strongest point `within` a box."""
    if within is not None:
        x1, y1, x2, y2 = within.clip(0, _MAP - 1).astype(int)
        allowed = np.zeros(strength.shape, bool)
        allowed[y1 : y2 + 1, x1 : x2 + 1] = True
        strength = np.where(allowed, strength, -np.inf)
    elif extent.max() >= _IN_A_BOX:  # Evidence may lie elsewhere, as in the absence of a rival class.
        strength = np.where(extent >= _IN_A_BOX, strength, -np.inf)
    peak = np.unravel_index(strength.argmax(), strength.shape)
    boxed = (extent >= min(_IN_A_BOX, extent[peak] - 1)).astype(np.uint8)
    _, blobs, bounds, _ = cv2.connectedComponentsWithStats(boxed, connectivity=4)
    x, y, width, height = bounds[blobs[peak], :4]
    return np.array([x, y, x + width, y + height], np.float32)


def _with(truth: Truth, index: int, boxes: object, presence: float, boxed: bool) -> Truth:
    """Gives the truth with all that it says about one class replaced."""
    others = truth.keeping(truth.classes != index)
    added = as_boxes(boxes)
    this = np.arange(len(truth.boxed)) == index
    return Truth(
        np.concatenate([others.boxes, added]),
        np.concatenate([others.classes, np.full(len(added), index)]),
        np.concatenate([others.ignored, np.zeros(len(added), bool)]),
        np.where(this, boxed, truth.boxed),
        np.where(this, presence, truth.presence),
    )
