"""Label Studio's own JSON export, in which positions are percentages of the picture."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, FiniteFloat, PositiveInt, RootModel

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Label
from sitewatch.datasets.formats.collector import Collector, read_json
from sitewatch.datasets.formats.outlines import box_round, turned_box

_WITHOUT_SHAPE = ("choices", "textarea", "rating", "number", "taxonomy", "relation")


class _Value(BaseModel):
    x: FiniteFloat = 0
    y: FiniteFloat = 0
    width: FiniteFloat = 0
    height: FiniteFloat = 0
    rotation: FiniteFloat = 0
    points: list[tuple[FiniteFloat, FiniteFloat]] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []


class _Result(BaseModel):
    type: str
    value: _Value = _Value()
    original_width: PositiveInt = 100
    original_height: PositiveInt = 100


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def read_label_studio(path: Path, into: Collector) -> None:
    """Each task's latest annotation is read. A task with none has not been labelled, and is left out."""
    for task in read_json(path, RootModel[list[_Task]], "Label Studio").root:
        address = str(task.data.get("image") or next(iter(task.data.values()), ""))
        picture = unquote(address.rpartition("?d=")[2].partition("?")[0])
        if done := [each for each in task.annotations if not each.was_cancelled]:
            with into.trying(f"{path}: {picture}"):
                labels = [_label(result) for result in done[-1].result if result.type not in _WITHOUT_SHAPE]
                into.add(path, picture, labels, fractions=True)


def _label(result: _Result) -> Label:
    value = result.value
    if result.type == "polygonlabels" and value.polygonlabels and value.points:
        return Label(value.polygonlabels[0], box_round([(x / 100, y / 100) for x, y in value.points]))
    if result.type != "rectanglelabels" or not value.rectanglelabels:
        raise InputError(f"a result of the type '{result.type}' has no labelled box")
    # It turns about its first corner, and angles are true only in pixels.
    width, height = result.original_width, result.original_height
    x, y = value.x * width, value.y * height
    box = turned_box((x, y, x + value.width * width, y + value.height * height), value.rotation, about=(x, y))
    x1, y1, x2, y2 = (side / 100 for side in box)
    return Label(value.rectanglelabels[0], (x1 / width, y1 / height, x2 / width, y2 / height))
