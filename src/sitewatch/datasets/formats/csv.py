"""CSV with a row for each box: our own columns, in pixels, or those of Open Images, in fractions."""

from collections import defaultdict
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset, Label
from sitewatch.datasets.formats.collector import OVERSHOOT, Collector, written
from sitewatch.files.tables import EXCEL_UTF8, Row, csv_line, read_table

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FILE_COLUMNS = ("file", "filename", "imageid")


def read_csv_labels(path: Path, into: Collector) -> None:
    """A row with a file and nothing else is a picture with no objects."""
    pictures: dict[str, list[Row]] = defaultdict(list)
    fractions = False
    for row in read_table(path, _CORNERS):
        column = next((name for name in _FILE_COLUMNS if name in row.cells), "file")
        fractions = column == "imageid"
        with into.trying(path):
            pictures[row.text(column)].append(row)
    for picture, rows in pictures.items():
        with into.trying(path):
            filled = [row for row in rows if any(map(row.cells.get, (*_CORNERS, "class", "labelname")))]
            into.add(path, picture, [_label(row, fractions) for row in filled], fractions=fractions)


def _label(row: Row, fractions: bool) -> Label:
    x1, y1, x2, y2 = corners = [row.number(corner) if fractions else row.amount(corner) for corner in _CORNERS]
    if fractions and not all(-OVERSHOOT <= value <= 1 + OVERSHOOT for value in corners):
        raise InputError(f"{row.place}: Open Images corners are fractions of the picture, from 0 to 1")
    ignored = "isgroupof" if fractions else "ignored"
    return Label(
        row.text("labelname" if fractions else "class"),
        (x1, y1, x2, y2),
        row.cells.get(ignored, "") not in ("", "-1") and row.flag(ignored),
        row.count("id") if row.cells.get("id") else None,
        row.cells.get("behaviour") or row.cells.get("behavior", ""),
        row.number("score") if row.cells.get("score") else None,
    )


def write_csv_labels(dataset: Dataset, folder: Path) -> None:
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        file.write(EXCEL_UTF8 + csv_line(["file", "class", *_CORNERS, "id", "behaviour", "ignored", "by", "score"]))
        for sample in dataset.samples:
            for label in sample.labels:
                about = label.id, label.behaviour, int(label.ignored), "person" if label.score is None else "model"
                file.write(csv_line([sample.image.name, label.name, *written(label.box), *about, label.score]))
            if not sample.labels:
                file.write(csv_line([sample.image.name, *[None] * 10]))
