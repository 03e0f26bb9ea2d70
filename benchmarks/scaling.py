"""How the time of reading and checking grows from 10,000 pictures to ten times as many."""

import time
from pathlib import Path

import cv2
import numpy as np
from harness import scratch, sitewatch

from sitewatch.cli.terminal import table
from sitewatch.datasets.reading import read_labels


def write_pictures(folder: Path, count: int) -> None:
    """Small and all different, so that the costs that grow faster than the count would show."""
    rng = np.random.default_rng(0)
    for part in ("images", "labels"):
        (folder / part).mkdir()
    (folder / "classes.txt").write_text("helmet\nvest\n")
    for number in range(count):
        image = cv2.resize(rng.integers(0, 256, (12, 16, 3), np.uint8), (96, 72), interpolation=cv2.INTER_NEAREST)
        cv2.imwrite(str(folder / f"images/{number}.jpg"), image)
        rows = (f"{rng.integers(2)} {x:.3f} {y:.3f} 0.2 0.3\n" for x, y in rng.uniform(0.2, 0.8, (3, 2)))
        (folder / f"labels/{number}.txt").write_text("".join(rows))


rows = []
for count in (10_000, 100_000):
    with scratch() as folder, scratch() as out:
        write_pictures(folder, count)
        began = time.perf_counter()
        assert len(read_labels(folder).samples) == count
        read = time.perf_counter()
        memory = sitewatch("data", "check", folder, "--report", out / "report.html")
        rows.append((count, read - began, time.perf_counter() - read, round(memory)))
table(("pictures", "reading, s", "data check, s", "its peak MB"), rows)
