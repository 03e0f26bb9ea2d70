"""Line crossings on PETS09-S2L1, against those of the true boxes."""

import json
from collections import Counter

import numpy as np
from harness import DATA, EXTRA, json_lines, scratch, sitewatch

from sitewatch.cli.terminal import table
from sitewatch.datasets.formats.mot import read_mot

SEQUENCE = DATA / "tracking/PETS09-S2L1"
SIZE = 768, 576
LINES = {"west": ("x", 0.35), "east": ("x", 0.7), "across": ("y", 0.45)}
GRID = {
    f"{axis} = {at:.2f}": (axis, at)
    for axis, places in (("x", range(4, 19)), ("y", range(7, 15)))
    for at in np.divide(places, 20)
}
DIRECTIONS = {"x": ("left", "right"), "y": ("up", "down")}


def true_counts(axis: str, at: float) -> Counter[str]:
    """Counts every step of a true person's feet over the line."""
    truth = read_mot(SEQUENCE / "gt.txt")
    counts: Counter[str] = Counter()
    for person in np.unique(truth.ids[truth.counted]):
        rows = np.flatnonzero(truth.counted & (truth.ids == person))
        x1, _, x2, y2 = truth.boxes[rows[truth.frames[rows].argsort()]].T
        beyond = (x1 + x2) / 2 > at * SIZE[0] if axis == "x" else y2 > at * SIZE[1]
        counts.update(DIRECTIONS[axis][int(step > 0)] for step in np.diff(beyond.astype(int)) if step)
    return counts


def counted(lines: dict[str, tuple[str, float]]) -> Counter[tuple[str, str]]:
    points = {name: [[at, 0], [at, 1]] if axis == "x" else [[0, at], [1, at]] for name, (axis, at) in lines.items()}
    with scratch() as out:
        (out / "site.yaml").write_text(
            json.dumps({"cameras": {"pets": {"lines": points, "rules": [{"kind": "line"}]}}})
        )
        sitewatch("watch", SEQUENCE, "--site", out / "site.yaml", "--out", out, "--no-render", *EXTRA)
        return Counter(
            (event["line"], event["direction"]) for event in json_lines(out / SEQUENCE.name / "events.jsonl")
        )


def compared(lines: dict[str, tuple[str, float]], found: Counter[tuple[str, str]]) -> list[tuple[str, str, int, int]]:
    return [
        (name, direction, found[name, direction], true_counts(axis, at)[direction])
        for name, (axis, at) in lines.items()
        for direction in DIRECTIONS[axis]
    ]


if __name__ == "__main__":
    found = counted(LINES | GRID)
    table(("line", "direction", "counted", "true"), compared(LINES, found))
    rows = []
    for axis, title in (("x", "upright"), ("y", "level")):
        lines = {name: line for name, line in GRID.items() if line[0] == axis}
        ours, true = np.array([row[2:] for row in compared(lines, found)]).T
        rows.append(
            (f"{len(lines)} {title} lines", ours.sum(), true.sum(), 100 * np.abs(ours - true).sum() / true.sum())
        )
    table(("a line every 5% of the picture", "counted", "true", "error of each line and direction, %"), rows)
