"""What `--tiles` gains on 4K mosaics of the coco/val pictures, each at its own size."""

import json
from pathlib import Path
from typing import Any

from harness import DATA, detect, scratch
from people import person_ap
from PIL import Image

from sitewatch.cli.terminal import table

WIDTH, HEIGHT = 3840, 2160


def write_mosaics(source: Path, out: Path) -> dict[str, Any]:
    """Fill row after row, and return the mosaics' labels."""
    truth = json.loads((source / "_annotations.coco.json").read_text())
    mosaics, annotations = [], []
    x, y, row_height = 0, HEIGHT, 0
    for image in sorted(truth["images"], key=lambda image: -image["height"]):
        if x + image["width"] > WIDTH:
            x, y, row_height = 0, y + row_height, 0
        if y + image["height"] > HEIGHT:
            mosaics.append(Image.new("RGB", (WIDTH, HEIGHT), (114, 114, 114)))
            x = y = row_height = 0
        mosaics[-1].paste(Image.open(source / image["file_name"]), (x, y))
        for each in truth["annotations"]:
            if each["image_id"] == image["id"]:
                left, top, width, height = each["bbox"]
                annotations.append(each | {"image_id": len(mosaics), "bbox": [left + x, top + y, width, height]})
        x, row_height = x + image["width"], max(row_height, image["height"])
    images = [{"id": number, "file_name": f"{number}.bmp"} for number in range(1, len(mosaics) + 1)]
    for image, mosaic in zip(images, mosaics, strict=True):
        mosaic.save(out / image["file_name"])
    return {"images": images, "annotations": annotations, "categories": truth["categories"]}


with scratch() as folder:
    labels = write_mosaics(DATA / "people/coco/val", folder)
    rows = [
        [name, *person_ap(labels, detect(folder, "--no-second-look", *flags), most=1000)[:2]]
        for name, flags in (("one pass", []), ("--tiles", ["--tiles"]))
    ]
table((f"{len(labels['images'])} mosaics", "AP50", "AP"), rows)
