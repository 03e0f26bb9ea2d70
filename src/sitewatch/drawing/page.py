"""A report of tables, plots and pictures, as one HTML file that needs nothing beside it."""

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader

from sitewatch.core.boxes import size_of
from sitewatch.core.letterbox import resize, scaled
from sitewatch.core.sample import Label
from sitewatch.drawing.overlay import Canvas, Colour
from sitewatch.files.atomic import write_whole
from sitewatch.files.images import jpeg

TRUE: Colour = (70, 220, 110)
MOST_LINES = 500
PICTURE_SIDE = 480


def marked(image: np.ndarray, groups: Iterable[tuple[Sequence[Label], Colour]], named: bool = True) -> bytes:
    """Gives a small JPEG with each group of labels in its colour."""
    scale = min(1, PICTURE_SIDE / max(size_of(image)))
    canvas = Canvas(resize(image, scaled(size_of(image), scale)))
    for labels, colour in groups:
        for label in labels:
            x1, y1, x2, y2 = (scale * side for side in label.box)
            text = label.name if label.score is None else f"{label.name} {label.score:.2f}"
            canvas.box((x1, y1, x2, y2), (150, 150, 150) if label.ignored else colour, text * named)
    return jpeg(canvas.image)


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts = list[tuple[str, object]]()

    def heading(self, text: str, about: str = "") -> None:
        self._parts.append(("heading", (text, about)))

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self._parts.append(("table", (columns, list(rows))))

    def lines(self, lines: Sequence[str]) -> None:
        rest = [f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else []
        self._parts.append(("lines", [*lines[:MOST_LINES], *rest]))

    def plot(self, png: bytes) -> None:
        self._parts.append(("plot", base64.b64encode(png).decode()))

    def gallery(self, pictures: Iterable[tuple[bytes, str]]) -> None:
        """Lays out JPEG files with their captions."""
        self._parts.append(("gallery", [(base64.b64encode(data).decode(), caption) for data, caption in pictures]))

    def write(self, path: Path) -> None:
        template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template("page.html.jinja")
        write_whole(path, template.render(title=self._title, parts=self._parts))
