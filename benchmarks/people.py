"""Person AP by pycocotools, on the two validation sets, and whether people who have fallen are found."""

import contextlib
import io
import json
from collections import deque
from pathlib import Path
from typing import Any

import av
from harness import DATA, detect
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import sitewatch
from sitewatch.cli.terminal import table

FALLEN_AT = (
    *((0.52, 0.8), (0.53, 0.85), (0.28, 0.83), (0.25, 0.88), (0.62, 0.88), (0.35, 0.72)),
    *((0.72, 0.77), (0.72, 0.88), (0.6, 0.85), (0.43, 0.66), (0.58, 0.8)),
)
"""The middle of the person in each fall's last frame, in fractions of the picture. They are model-labelled."""


def person_ap(truth: dict[str, Any], found: dict[Path, Any], most: int = 100) -> list[float]:
    """AP50, then AP over all sizes and for small, medium and large people."""
    person = next(category["id"] for category in truth["categories"] if category["name"] == "person")
    ids = {image["file_name"]: image["id"] for image in truth["images"]}
    results = [
        {"image_id": ids[path.name], "category_id": person, "score": each["score"], "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for path, line in found.items()
        for each in line["people"]
        for x1, y1, x2, y2 in [each["box"]]
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {"info": {}, **truth}
        coco.createIndex()
        scoring = COCOeval(coco, coco.loadRes(results), "bbox")
        scoring.params.catIds, scoring.params.maxDets = [person], [most]
        scoring.evaluate()
        scoring.accumulate()
    precision = 100 * scoring.eval["precision"][:, :, 0, :, 0]
    return [float(precision[0, :, 0].mean()), *precision.mean((0, 1)).tolist()]


def found_on_the_floor() -> list[tuple[str, bool]]:
    """Each clip ends with its one person lying down. Only a box that holds their middle counts."""
    found = []
    for clip, middle in zip(sorted((DATA / "falls").glob("*.mp4")), FALLEN_AT, strict=True):
        with av.open(clip) as video:
            (last,) = deque(video.decode(video=0), maxlen=1)
        x, y = middle[0] * last.width, middle[1] * last.height
        boxes = [person.box for person in sitewatch.detect_image(last.to_ndarray(format="rgb24")).people]
        found.append((clip.stem, any(x1 < x < x2 and y1 < y < y2 for x1, y1, x2, y2 in boxes)))
    return found


if __name__ == "__main__":
    rows = []
    for name in ("coco", "voc"):
        folder = DATA / "people" / name / "val"
        truth = json.loads((folder / "_annotations.coco.json").read_text())
        rows.append([f"{name}/val", *person_ap(truth, detect(folder, "--no-second-look"))])
    table(("people", "AP50", "AP", "small", "medium", "large"), rows)
    table(("falls", "the person is found in the last frame"), found_on_the_floor())
