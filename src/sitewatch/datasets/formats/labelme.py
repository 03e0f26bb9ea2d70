"""LabelMe's JSON, which has one file for each picture."""

import math
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Label
from sitewatch.datasets.formats.collector import Collector, read_json
from sitewatch.datasets.formats.outlines import box_round


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    picture: str = Field(alias="imagePath")
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")


def read_labelme(path: Path, into: Collector) -> None:
    """The picture is the one named as the file is, since the stated name is left behind when files are renamed."""
    content = read_json(path, _File, "LabelMe")
    picture = into.finder(path).find(path.absolute().with_suffix(".jpg").as_posix()) or content.picture
    into.add(path, picture, [_label(shape) for shape in content.shapes], (content.width or 0, content.height or 0))


def _label(shape: _Shape) -> Label:
    if shape.shape_type == "circle":
        x, y = shape.points[0]
        radius = math.dist(shape.points[0], shape.points[-1])
        return Label(shape.label, (x - radius, y - radius, x + radius, y + radius))
    if shape.shape_type in (None, "rectangle", "polygon", "mask"):
        return Label(shape.label, box_round(shape.points))
    raise InputError(f"a shape of the kind '{shape.shape_type}' has no box")
