"""What a user means by a source."""

import glob
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from sitewatch.core.errors import InputError
from sitewatch.files.images import IMAGE_SUFFIXES, files_under
from sitewatch.video.file_names import camera_in_name
from sitewatch.video.urls import SCHEME, check_password, without_secrets

VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3gp .asf .avi .dav .flv .gif .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg "  # noqa: SIM905
    ".mpg .mts .mxf .ogv .ts .webm .wmv .y4m".split()
)
DEFAULT_FPS = 25.0
_MALFORMED_URL = re.compile(r"[^/]*/*[^/]+:.+@")
_NUMBERED = re.compile(r"%\d*d")


@dataclass(frozen=True)
class Source:
    kind: Literal["file", "pictures", "stream", "webcam"]
    name: str
    """Short, for a folder of results."""
    shown: str
    """For messages and outputs. It never holds a password."""
    address: str = field(repr=False)
    pictures: tuple[Path, ...] = field(default=(), repr=False)
    fps: float | None = None
    """The rate that the user gave, for pictures, a file that has no timestamps, or a URL that gives one picture."""
    recorded: datetime | None = None
    """When it began, if that is known from more than the file itself."""
    camera: str = ""
    """The camera that it is from, if that is not its `name`."""
    certificates: Path | None = None
    """The folder in which its TLS certificate is kept, if not the user's own."""

    @property
    def live(self) -> bool:
        return self.kind in ("stream", "webcam")


def find_sources(
    given: str | Path, fps: float | None = None, skipping: Callable[[Path], bool] = lambda _: False
) -> list[Source]:
    """Reads a file, a folder of videos, a folder or `%04d` pattern of pictures taken at `fps`, a URL or a webcam.

    The search of a folder leaves out the folders in it that `skipping` picks.
    """
    text = str(given)
    path = Path(given)
    if webcam := re.fullmatch(r"/dev/video(\d+)", text) or (not _exists(path) and re.fullmatch(r"(\d+)", text)):
        return [Source("webcam", f"webcam-{webcam[1]}", f"webcam {webcam[1]}", webcam[1])]
    if SCHEME.match(text.strip()) and not _exists(path):
        check_password(text.strip())
        shown = without_secrets(text.strip())
        return [Source("stream", re.sub(r"[^\w.]+", "-", SCHEME.sub("", shown)).strip("-.")[:80], shown, text.strip())]
    if _exists(path) and path.is_dir():
        files = [
            file
            for file in files_under(path, VIDEO_SUFFIXES | IMAGE_SUFFIXES)
            if not any(skipping(path / folder) for folder in file.relative_to(path).parents[:-1])
        ]
        if videos := [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]:
            return [_file(video, fps) for video in videos]
        if not files:
            raise InputError(f"{path}: the folder holds no videos or pictures")
        folders: dict[Path, list[Path]] = {}
        for picture in files:
            folders.setdefault(picture.parent, []).append(picture)
        return [_sequence(folder, frames, fps) for folder, frames in folders.items()]
    if _exists(path):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(f"{path}: one picture is not a video; use 'sitewatch detect', or name its folder")
        return [_file(path, fps)]
    if _NUMBERED.search(path.name) and path.parent.is_dir():
        pattern = _NUMBERED.sub("[0-9]*", glob.escape(path.name))
        if pictures := [
            file for file in files_under(path.parent) if file.parent == path.parent and file.match(pattern)
        ]:
            return [_sequence(path.parent, pictures, fps)]
    raise InputError(f"{without_secrets(text) if _MALFORMED_URL.match(text) else text}: no such file or folder")


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # A URL can be too long to be a file name.
        return False


def _file(path: Path, fps: float | None) -> Source:
    return Source("file", path.stem, str(path), str(path.absolute()), fps=fps, camera=camera_in_name(path))


def _sequence(folder: Path, pictures: list[Path], fps: float | None) -> Source:
    return Source("pictures", folder.resolve().name, str(folder), str(folder.absolute()), tuple(pictures), fps)
