"""KITTI object labels: a text file for each picture."""

from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.sample import UNLABELLED, Label
from sitewatch.datasets.formats.collector import Collector, box_of, read_lines


def read_kitti(path: Path, into: Collector) -> None:
    labels = []
    for line_number, line in enumerate(read_lines(path), start=1):
        if cells := line.split():
            if len(cells) not in (15, 16):
                raise InputError(f"{path}, line {line_number}: a KITTI row has 15 values")
            labels.append(
                Label(cells[0], box_of(cells[4:8], f"a corner on line {line_number}"), cells[0] == UNLABELLED)
            )
    into.add(path, f"{path.stem}.png", labels)
