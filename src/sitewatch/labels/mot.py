"""MOTChallenge rows: frame from 1, id, left, top, width, height, then columns that differ between editions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sitewatch.core.errors import InputError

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


def read_mot(path: Path) -> MotRows:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None
    rows: dict[tuple[float, float], list[float]] = {}
    for number, line in enumerate(lines, start=1):
        if not line.strip(' \t,;"'):
            continue
        try:
            row = _parse(line)
        except ValueError:
            raise InputError(
                f"{path}, line {number}: a row is the numbers frame,id,left,top,width,height,..."
            ) from None
        if rows.setdefault((row[0], row[1]), row) is not row:
            raise InputError(f"{path}, line {number}: id {row[1]:.0f} is in frame {row[0]:.0f} twice")
    table = np.array(list(rows.values())).reshape(-1, 8)
    boxes = np.column_stack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
    counted = (table[:, 6] != 0) & (table[:, 7] == PEDESTRIAN)
    return MotRows(table[:, 0].astype(int), table[:, 1].astype(int), boxes, counted, np.isin(table[:, 7], DISTRACTORS))


def _parse(line: str) -> list[float]:
    """Six numbers, the flag and the class. Only the nine-column editions have a class."""
    separated = line.replace(",", ".").replace(";", " ").replace("\t", " ") if {";", "\t"} & set(line) else line
    values = [float(cell.strip('"')) for cell in separated.replace(",", " ").split()]
    if len(values) < 6 or not np.isfinite(values).all():
        raise ValueError
    class_id = values[7] if len(values) == 9 and values[7] > 0 else PEDESTRIAN
    return [*values[:6], values[6] if len(values) > 6 else 1, class_id]
