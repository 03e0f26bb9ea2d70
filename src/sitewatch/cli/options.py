"""Options and checks that several commands share."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitewatch.cli.terminal import say
from sitewatch.core.errors import SettingsError

if TYPE_CHECKING:
    from sitewatch.core.sample import Dataset
    from sitewatch.inference.model_file import Backend
    from sitewatch.inference.named_detector import NamedDetector
    from sitewatch.store.database import Store

MOST_LINES = 5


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
CameraName = Annotated[str | None, typer.Option(metavar="NAME", help="The site file's camera for these sources.")]
DEFAULT_DATA = Path("sitewatch-data")
DataFolder = Annotated[Path, typer.Option(metavar="DIR", help="The store: evidence, and by default the database.")]
StoreSite = Annotated[Path | None, typer.Option(metavar="FILE", help="The site file, for its database and time zone.")]
Labels = Annotated[Path, typer.Argument(help="A file or folder: VOC, COCO, YOLO, CSV, CVAT, MOT, KITTI or INRIA.")]
Images = Annotated[Path | None, typer.Option(metavar="DIR", help="The pictures, if they are not beside the labels.")]
ANY_MODEL = "'people' or 'behaviours' as shipped, an ONNX file, or the name of a transformers detector on the hub."
Tiles = Annotated[bool, typer.Option("--tiles", help="Also search overlapping tiles at several scales. Slow.")]
SecondLook = Annotated[bool, typer.Option(help="Let the teacher network check suspected behaviours.")]
Method = Annotated[
    MotionMethod, typer.Option("--motion-method", help="'paper' is Lucas-Kanade flow and the influence map.")
]
Device = Annotated[
    str, typer.Option(help="cpu; gpu or gpu:N for an Intel GPU; or cuda or cuda:N, which needs the 'train' extra.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Spread the work over the cluster with this head.")
]
Fps = Annotated[
    float | None, typer.Option(min=0.01, help="Frames a second of an image sequence (25), or of a raw video stream.")
]
Seconds = Annotated[float | None, typer.Option(min=0.1, help="Use only this much of each source.")]


def prepare_output(path: Path, suffix: str | None = None) -> None:
    """Refuse to write over footage or a picture, as a slip in the order of the arguments would."""
    from sitewatch.files.images import IMAGE_SUFFIXES
    from sitewatch.video.source import VIDEO_SUFFIXES

    if path.is_dir():
        raise SettingsError(f"{path} is a folder; name a file to write")
    if suffix and path.suffix.lower() != suffix:
        raise SettingsError(f"{path}: its name must end in {suffix}")
    if not suffix and path.exists() and path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        raise SettingsError(f"{path} is a picture or a video, and will not be overwritten")
    prepare_folder(path.parent)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"{folder}: cannot be used as a folder: {error.strerror}") from None


def say_some(lines: Sequence[str], tell: Callable[[str], None] = say) -> None:
    for line in lines[:MOST_LINES]:
        tell(line)
    if len(lines) > MOST_LINES:
        tell(f"and {len(lines) - MOST_LINES} more")


def read_dataset(labels: Path, images: Path | None, split: str | None = None) -> "Dataset":
    from sitewatch.datasets.reading import read_labels

    dataset = read_labels(labels, images, split)
    say_some(dataset.remarks)
    return dataset


def any_detector(name: str) -> "NamedDetector":
    from sitewatch.inference.named_detector import load_detector

    if not re.fullmatch(r"[\w-]+/[\w.-]+", name) or name.lower().endswith((".onnx", ".pt")) or Path(name).is_file():
        return load_detector(name)
    with needing_extra("train"):
        from sitewatch.inference.hub_detector import load_hub_detector

        return load_hub_detector(name)


def backend_on(device: str) -> "Backend | None":
    if device == "cpu":
        return None
    if not re.fullmatch(r"(gpu|cuda)(:[0-9]+)?", device):
        raise SettingsError(f"--device is cpu, gpu, gpu:N, cuda or cuda:N, not {device}")
    if device.startswith("gpu"):
        from sitewatch.inference.model_file import OpenVinoDevice

        return OpenVinoDevice(device.upper().replace(":", "."))
    with needing_extra("train"):
        from sitewatch.inference.torch_backend import TorchBackend
    return TorchBackend(device)


def open_store(data: Path, site: Path | None, create: bool = False) -> "closing[Store]":
    from sitewatch.store.database import DATABASE_FILE, Store

    url = None
    if site:
        from sitewatch.config.site import database_url

        url = database_url(site)
    has_own_database = (data / DATABASE_FILE).exists()
    if not url and not has_own_database and (not create or (data / "spool").exists()):
        raise SettingsError(
            f"{data} holds no database; give the --data and the --site that 'sitewatch serve' runs with"
        )
    return closing(Store.open(data, url))


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SettingsError(f'{error.name} is missing; in a clone of Sitewatch, run: pip install ".[{name}]"') from None
