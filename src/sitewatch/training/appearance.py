"""Trains the appearance network without identities: two altered views of one crop are one person."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from sitewatch.core.boxes import centres, sides
from sitewatch.core.errors import SettingsError
from sitewatch.core.letterbox import resize
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.evaluation.metrics.roc import Roc
from sitewatch.files.images import read_image
from sitewatch.inference.card import ModelCard, ModelInput
from sitewatch.inference.torch_weights import write_network
from sitewatch.networks.devices import as_input, autocast
from sitewatch.networks.embedder import HEIGHT, WIDTH, Embedder
from sitewatch.training.holdout import held_out
from sitewatch.training.recipe import AppearanceRecipe, credits
from sitewatch.training.run import BEST_FILE
from sitewatch.training.trainer import scheduler_for

LEAST_HEIGHT = 32
MOST_CROPS = 100_000
CONTEXT = 1.5
"""Crops are kept this much larger than their box, so that a view can slip off it as a detector's box does."""
TEMPERATURE = 0.08
CONFUSED_SHARE = 0.02
"""The threshold is the distance that this share of pairs of different people come within."""
_KEPT = np.array([WIDTH, HEIGHT]) * CONTEXT
_ACROSS, _DOWN = np.meshgrid(np.linspace(-1, 1, WIDTH, dtype=np.float32), np.linspace(-1, 1, HEIGHT, dtype=np.float32))


def train_appearance(recipe: AppearanceRecipe, folder: Path, device: torch.device, report: Report = unreported) -> None:
    """Trains the embedder. It takes minutes, so there are no checkpoints."""
    if (folder / BEST_FILE).exists():
        raise SettingsError(f"{folder} already holds a trained model; train into another folder")
    train, val = _crops(recipe)
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    network = Embedder().to(device)
    optimiser = torch.optim.AdamW(network.parameters(), recipe.rate, weight_decay=0.05)
    scheduler = scheduler_for(optimiser, recipe.steps, final=0.01)
    count = min(recipe.batch, len(train))
    partners = torch.arange(2 * count, device=device).roll(count)
    for step in range(recipe.steps):
        # Neighbours in the list share a picture, as the people whom a tracker must tell apart share a scene.
        runs = (rng.choice(len(train), count // 4 + 1)[:, None] + np.arange(4)).ravel() % len(train)
        rows = list(dict.fromkeys([*runs, *rng.permutation(len(train))[:count]]))[:count]
        with autocast(device, "auto"):
            vectors = network(as_input(_two_views([train[row] for row in rows], rng), device)).float()
        loss = F.cross_entropy((vectors @ vectors.T).fill_diagonal_(-torch.inf) / TEMPERATURE, partners)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        scheduler.step()
        report(Progress("training", step + 1, recipe.steps))

    with torch.no_grad():
        first, second = network.eval()(as_input(_two_views(val, rng), device)).cpu().chunk(2)
    distances = (1 - first @ second.T).numpy()
    same = np.eye(len(val), dtype=bool)
    area = round(100 * Roc.of(-distances[same], -distances[~same]).area, 2)
    card = ModelCard(
        name=recipe.name,
        classes=("person",),
        input=ModelInput(size=HEIGHT, region="body"),
        thresholds={"person": round(float(np.quantile(distances[~same], CONFUSED_SHARE)), 3)},
        data=credits(recipe.train),
        scores={"AUC same person": area},
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_network(folder / BEST_FILE, network, card)
    report(Progress("training", recipe.steps, recipe.steps, f"{len(train)} crops; AUC on {len(val)} others {area:.1f}"))


def _crops(recipe: AppearanceRecipe) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Cuts out upright people, to train on and to validate on."""
    train: list[np.ndarray] = []
    val: list[np.ndarray] = []
    for source in recipe.train:
        dataset = source.read(recipe.data_folder)
        if source.crops not in dataset.classes:
            raise SettingsError(
                f"{source.labels}: 'crops' must name its class of people, of {', '.join(dataset.classes)}"
            )
        for sample in dataset.samples:
            people = sample.of_class(source.crops)
            width, height = sides(people.boxes).T
            boxes = people.boxes[~people.ignored & (height >= LEAST_HEIGHT) & (height >= 1.3 * width)]
            if len(boxes) and len(train) < MOST_CROPS:
                image = read_image(sample.image)
                (val if held_out(sample.image, recipe.holdout) else train).extend(_kept(image, box) for box in boxes)
    if min(len(train), len(val)) < 2:
        raise SettingsError(f"too few people: {len(train)} to train on and {len(val)} to validate on")
    return train, val[:1000]


def _kept(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    width, height = np.maximum(sides(box) * CONTEXT, 2).astype(int).tolist()
    return resize(cv2.getRectSubPix(image, (width, height), centres(box).tolist()), (int(_KEPT[0]), int(_KEPT[1])))


def _two_views(crops: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return np.stack([_view(crop, crops[int(rng.integers(len(crops)))], rng) for crop in [*crops, *crops]])


def _view(crop: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Imitates the same person a little later: in another pose, light and background, and perhaps partly hidden."""
    u = rng.uniform(-1, 1, 16).astype(np.float32)
    sway = 0.25 * u[0] * _DOWN + 0.25 * u[1] * np.sin(4 * _DOWN + 3 * u[2])
    x = np.sign(u[3]) * _ACROSS * (1 + 0.4 * u[4] + 0.25 * u[5] * _DOWN) + sway + 0.2 * u[6]
    y = _DOWN * (1 + 0.2 * u[7]) + 0.15 * u[8] + 0.06 * u[15] * np.sin(3 * _ACROSS + 5 * _DOWN)
    view = cv2.remap(
        crop, (x + CONTEXT) * WIDTH / 2, (y + CONTEXT) * HEIGHT / 2, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )

    girth = (0.8 + 0.15 * u[9]) * np.clip(2.2 * (y + 1), 0.45, 1)  # Narrow at the head.
    own = np.clip(5 * (girth - np.abs(x)) + 0.5, 0, 1) * (np.abs(y) < 1.02)
    if u[10] > 0.5:
        own *= (0.55 + 0.3 * u[11] > _DOWN) if u[10] > 0.75 else (np.sign(u[11]) * _ACROSS < 0.4)
    top, left = rng.integers(0, WIDTH), rng.integers(0, WIDTH // 2)
    background = cv2.resize(other[top : top + WIDTH * 2, left : left + WIDTH // 2], (WIDTH, HEIGHT))
    view = cv2.blendLinear(view, background, own.astype(np.float32), (1 - own).astype(np.float32))

    if u[12] > 0:
        view = cv2.GaussianBlur(view, (0, 0), 0.3 + 1.3 * u[12])
    gains = 1.5 ** u[13] * (1 + 0.03 * rng.uniform(-1, 1, 3))
    return cv2.transform(view, np.column_stack([np.diag(gains), np.full(3, 10 * u[14])]))
