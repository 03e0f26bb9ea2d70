"""A recipe's sources that come without labels: folders of pictures and videos, which a model labels."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.progress import unreported
from sitewatch.core.sample import Dataset, Sample
from sitewatch.datasets.labelling import Labelling, pictures_and_videos
from sitewatch.files.images import IMAGE_SUFFIXES, jpeg, read_size
from sitewatch.inference.hub_detector import load_hub_detector
from sitewatch.system.machine import cache_home
from sitewatch.system.rate_limiter import RateLimiter
from sitewatch.video.reader import Reader
from sitewatch.video.source import find_sources

MIN_SCORE = 0.3
TRUSTED_SCORE = 0.9
"""A box with a score between the two is ignored, so it is neither a target nor background."""
FRAME_INTERVAL = 1.0


def labelled_by(model: str, folder: Path, classes: list[str]) -> Path:
    """Gives a folder of VOC labels with their pictures."""
    paths = pictures_and_videos([folder])

    def label(out: Path) -> None:
        labelling = Labelling(load_hub_detector(model), classes, MIN_SCORE, None, out)
        for path in paths:
            labelling.add(path, FRAME_INTERVAL, unreported)
        labelling.write()

    return _made_once(label, paths, model, classes)


def unlabelled_pictures(folder: Path) -> Dataset:
    """Gives a folder's pictures, and frames of its videos."""
    paths = pictures_and_videos([folder])
    pictures = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
    if videos := [path for path in paths if path.suffix.lower() not in IMAGE_SUFFIXES]:
        pictures += sorted(_made_once(lambda out: _write_frames(videos, out), videos).iterdir())
    return Dataset((), [Sample(path, read_size(path), []) for path in pictures])


def _write_frames(videos: Sequence[Path], out: Path) -> None:
    for number, video in enumerate(videos):
        keeping = RateLimiter(FRAME_INTERVAL)
        with Reader(find_sources(video)[0]) as reader:
            if reader.live:
                raise InputError(f"{video}: record it first, and train on the recording")
            for frame in reader.recording():
                if keeping.due(frame.time, exact=True):
                    (out / f"{number:05}-{frame.index:07}.jpg").write_bytes(jpeg(frame.image))


def _made_once(make: Callable[[Path], None], paths: Sequence[Path], *settings: object) -> Path:
    """Gives a folder in the user's cache, which `make` fills unless it has done so for these files and settings."""
    identity = *settings, [(path.name, path.stat().st_size) for path in paths]
    out = cache_home() / "sitewatch/labels" / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    if not out.exists():
        shutil.rmtree(partial := out.with_suffix(".partial"), ignore_errors=True)
        partial.mkdir(parents=True)
        make(partial)
        partial.rename(out)
    return out
