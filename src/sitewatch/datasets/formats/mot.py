"""MOTChallenge rows: frame from 1, id, left, top, width, height, then columns that differ between editions."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset, Label
from sitewatch.datasets.formats.collector import Collector, read_lines, written

PEDESTRIAN = 1
DISTRACTORS = (2, 7, 8, 12)
"""A person on a vehicle, a static person, a distractor and a reflection. Finding one is neither right nor wrong."""


@dataclass(frozen=True)
class MotRows:
    frames: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray
    counted: np.ndarray
    distracting: np.ndarray
    """These two have a meaning in ground truth only."""


def _table(path: Path) -> np.ndarray:
    """Gives a row for each box: its frame, id, corners, flag and class."""
    rows: dict[tuple[float, float], list[float]] = {}
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip(' \t,;"'):
            continue
        try:
            row = _parse(line)
        except ValueError:
            raise InputError(
                f"{path}, line {number}: a row is the numbers frame,id,left,top,width,height,..."
            ) from None
        if rows.setdefault((row[0], row[1] if row[1] >= 0 else -number), row) is not row:  # An id of -1 is no id.
            raise InputError(f"{path}, line {number}: id {row[1]:.0f} is in frame {row[0]:.0f} twice")
    table = np.array(list(rows.values())).reshape(-1, 8)
    table[:, 4:6] += table[:, 2:4]
    return table


def read_mot(path: Path) -> MotRows:
    table = _table(path)
    boxes = table[:, 2:6]
    names = _class_names(path)
    people = [number for number, name in names.items() if name.lower() in ("person", "pedestrian")]
    distractors = DISTRACTORS if not people or names.get(PEDESTRIAN, "").lower() == "pedestrian" else ()
    counted = (table[:, 6] != 0) & np.isin(table[:, 7], people or [PEDESTRIAN])
    return MotRows(table[:, 0].astype(int), table[:, 1].astype(int), boxes, counted, np.isin(table[:, 7], distractors))


def _class_names(path: Path) -> dict[int, str]:
    listed = path.with_name("labels.txt")
    return dict(enumerate(map(str.strip, read_lines(listed)), start=1)) if listed.exists() else {}


def _parse(line: str) -> list[float]:
    """Gives six numbers, the flag and the class. The ten-column edition has no class."""
    delimiter = next((mark for mark in ";\t," if mark in line), None)
    values = [float(cell.strip(' "').replace(",", ".")) for cell in line.rstrip(" \t,;").split(delimiter)]
    if len(values) < 6 or not np.isfinite(values).all():
        raise ValueError
    class_id = values[7] if len(values) in (8, 9) and values[7] > 0 else PEDESTRIAN
    return [*values[:6], values[6] if len(values) > 6 else 1, class_id]


def read_mot_labels(path: Path, into: Collector) -> None:
    """Frame n is the picture `00000n`. Classes are those of a `labels.txt` beside the file, or else only people."""
    names = _class_names(path)
    into.declare(filter(None, names.values()) if names else ["person"])
    frames: dict[int, list[Label]] = defaultdict(list)
    for frame, track_id, x1, y1, x2, y2, flag, kind in _table(path).tolist():
        if names and not names.get(kind):
            raise InputError(f"class {kind:g} is not in {path.with_name('labels.txt')}")
        if names or kind in (PEDESTRIAN, *DISTRACTORS):
            ignored = not flag or not (names or kind == PEDESTRIAN)
            known_id = int(track_id) if track_id >= 0 else None
            frames[int(frame)].append(Label(names.get(kind, "person"), (x1, y1, x2, y2), ignored, known_id))
    for frame in itertools.count(1):  # Frames with nobody in them have a picture but no row.
        if frame not in frames and not into.finder(path).find(f"{frame:06}"):
            break
        frames.setdefault(frame, [])
    for frame, labels in sorted(frames.items()):
        with into.trying(path):
            into.add(path, f"{frame:06}", labels)


def write_mot(dataset: Dataset, folder: Path) -> None:
    """The samples are the frames, in order. A box with no id gets a new one."""
    used = (label.id for sample in dataset.samples for label in sample.labels if label.id)
    new_ids = itertools.count(max(used, default=0) + 1)
    lines = []
    for frame, sample in enumerate(dataset.samples, start=1):
        for label in sample.labels:
            x1, y1, x2, y2 = label.box
            box = written((x1, y1, x2 - x1, y2 - y1))
            kind = dataset.classes.index(label.name) + 1
            row = frame, next(new_ids) if label.id is None else label.id, *box, int(not label.ignored), kind, 1
            lines.append(",".join(map(str, row)) + "\n")
    (folder / "gt").mkdir()
    (folder / "gt/gt.txt").write_text("".join(lines))
    (folder / "gt/labels.txt").write_text("".join(f"{name}\n" for name in dataset.classes), encoding="utf-8")
