"""Options and checks that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sitewatch.core.errors import SettingsError


class MotionMethod(StrEnum):
    default = "default"
    paper = "paper"


People = Annotated[
    Path | None,
    typer.Option(
        metavar="MODEL", help="An ONNX people model: Sitewatch's, or YOLOv5, YOLOv8 or YOLO11 from Ultralytics."
    ),
]
Behaviours = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="An ONNX behaviour model from 'sitewatch export'.")
]
Tiles = Annotated[bool, typer.Option("--tiles", help="Also search overlapping tiles at several scales. Slow.")]
SecondLook = Annotated[bool, typer.Option(help="Let the teacher network check suspected behaviours.")]
Method = Annotated[
    MotionMethod, typer.Option("--motion-method", help="'paper' is Lucas-Kanade flow and the influence map.")
]
Fps = Annotated[float, typer.Option(min=0.01, help="Frames a second of an image sequence.")]
Seconds = Annotated[float | None, typer.Option(min=0.1, help="Use only this much of each source.")]


def prepare_output(path: Path) -> None:
    """Refuse to write over footage or a picture, as a slip in the order of the arguments would."""
    from sitewatch.core.images import IMAGE_SUFFIXES
    from sitewatch.video.source import VIDEO_SUFFIXES

    if path.is_dir():
        raise SettingsError(f"{path} is a folder; name a file to write")
    if path.exists() and path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        raise SettingsError(f"{path} is a picture or a video, and will not be overwritten")
    prepare_folder(path.parent)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"{folder}: cannot be used as a folder: {error.strerror}") from None


@contextmanager
def needing_train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SettingsError(f'{error.name} is missing; in a clone of Sitewatch, run: pip install ".[train]"') from None
