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
    """Each clip ends with its one person lying down."""
    found = []
    for clip in sorted((DATA / "falls").glob("*.mp4")):
        with av.open(clip) as video:
            (last,) = deque(video.decode(video=0), maxlen=1)
        found.append((clip.stem, bool(sitewatch.detect_image(last.to_ndarray(format="rgb24")).people)))
    return found


if __name__ == "__main__":
    rows = []
    for name in ("coco", "voc"):
        folder = DATA / "people" / name / "val"
        truth = json.loads((folder / "_annotations.coco.json").read_text())
        rows.append([f"{name}/val", *person_ap(truth, detect(folder, "--no-second-look"))])
    table(("people", "AP50", "AP", "small", "medium", "large"), rows)
    table(("falls", "the person is found in the last frame"), found_on_the_floor())
