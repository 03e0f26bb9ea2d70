"""A toy data set that a network can learn in seconds: red and blue boxes on grey."""

import numpy as np
import yaml
from PIL import Image

COLOURS = {"phone": (230, 30, 30), "smoke": (30, 30, 230)}


def picture(rng, side=64):
    """One box, of either class, with its corners."""
    image = rng.integers(90, 140, (side, side, 3), dtype=np.uint8)
    index, (width, height) = int(rng.integers(2)), rng.integers(18, 32, 2)
    x, y = rng.integers(0, side - width), rng.integers(0, side - height)
    image[y : y + height, x : x + width] = list(COLOURS.values())[index]
    return image, index, np.array([x, y, x + width, y + height])


def write_shapes(root, count=64):
    rng = np.random.default_rng(0)
    for split, pictures in (("train", count), ("valid", 16)):
        for folder in ("images", "labels"):
            (root / split / folder).mkdir(parents=True)
        for number in range(pictures):
            image, index, box = picture(rng)
            Image.fromarray(image).save(root / split / "images" / f"{number}.png")
            row = [index, *(box[:2] + box[2:]) / 128, *(box[2:] - box[:2]) / 64]
            (root / split / "labels" / f"{number}.txt").write_text(" ".join(map(str, row)))
    (root / "data.yaml").write_text("train: ../train/images\nval: ../valid/images\nnames: [phone, smoke]\n")


def write_recipe(root, name="recipe.yaml", **changes):
    if not (root / "data.yaml").exists():
        write_shapes(root)
    recipe = {
        "name": "shapes",
        "network": {"preset": "enhanced-v5-n", "widths": [16, 16, 32, 32]},
        "classes": list(COLOURS),
        "input": {"size": 64},
        "train": [{"labels": "data.yaml"}],
        "val": [{"labels": "data.yaml", "split": "val"}],
        "augment": {"grey": 0, "dim": 0, "zoom": [0.9, 1.1], "mosaic": 0.1},
        "schedule": {"epochs": 2, "batch": 16, "rate": 0.01, "precision": "float32"},
    }
    for key, value in changes.items():
        recipe[key] = recipe[key] | value if key in ("schedule", "augment") else value
    (root / name).write_text(yaml.safe_dump(recipe))
    return root / name
