"""The main jobs as Python calls. `None` for a model means the shipped one."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from sitewatch.core.errors import InputError
from sitewatch.core.images import read_image
from sitewatch.pipeline.analysis import Result
from sitewatch.pipeline.calibration import Calibration
from sitewatch.pipeline.job import Job, JobSettings
from sitewatch.pipeline.models import Models, people_for_video
from sitewatch.pipeline.site import ModelPaths
from sitewatch.pipeline.site_file import SiteFile
from sitewatch.pipeline.stills import Still, examine
from sitewatch.pipeline.watcher import Watcher
from sitewatch.rules.camera import Camera
from sitewatch.video.reader import Reader
from sitewatch.video.source import DEFAULT_SEQUENCE_FPS, find_sources

PathLike = str | Path


def watch(
    source: PathLike | int,
    *,
    people: PathLike | None = None,
    behaviours: PathLike | None = None,
    motion: PathLike | None = None,
    site: PathLike | None = None,
    camera: str | None = None,
    min_score: float | None = None,
    tiles: bool = False,
    fps: float = DEFAULT_SEQUENCE_FPS,
    seconds: float | None = None,
) -> Iterator[Result]:
    """A result for each frame of a video, folder, stream URL or webcam. Nothing is written to disk."""
    sources = find_sources(str(source), fps)
    site_file = SiteFile(Path(site), camera) if site else None
    named = site_file.models if site_file else ModelPaths()
    models = _models(people or named.people or people_for_video(), behaviours or named.behaviours, tiles)
    settings = JobSettings(
        motion=Path(motion) if motion else None,
        min_score=min_score,
        timezone=site_file.site.timezone if site_file else None,
        seconds=seconds,
    )
    job = Job.load(settings, models)
    for each in sources:
        if each.live:
            job.warm_up()
        with Reader(each) as reader:
            yield from Watcher(reader, job, site_file.camera_of(each) if site_file else Camera())


def detect_image(
    image: PathLike | np.ndarray,
    *,
    people: PathLike | None = None,
    behaviours: PathLike | None = None,
    min_score: float | None = None,
    tiles: bool = False,
) -> Still:
    """People and behaviours in a picture file, or in an RGB array."""
    if not isinstance(image, np.ndarray):
        image = read_image(Path(image))
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise InputError(f"a picture is a uint8 array of (height, width, 3), not {image.dtype} of {image.shape}")
    return examine(image, _models(people, behaviours, tiles), min_score)


def calibrate(*videos: PathLike, out: PathLike, seconds: float | None = None) -> None:
    """Learn one camera's normal motion, and write the file that `watch` takes as `motion`."""
    sources = [source for video in videos for source in find_sources(video)]
    calibration = Calibration("default", len(sources), seconds)
    for source in sources:
        calibration.add(source)
    calibration.model().write(Path(out))


def _models(people: PathLike | None, behaviours: PathLike | None, tiles: bool) -> Models:
    changed = tuple(Path(path).stat().st_mtime_ns for path in (people, behaviours) if path and Path(path).exists())
    return _loaded(people, behaviours, tiles, changed)


@lru_cache(maxsize=1)
def _loaded(people: PathLike | None, behaviours: PathLike | None, tiles: bool, changed: tuple[int, ...]) -> Models:
    """Kept between calls, until other files are named or the files change."""
    return Models.load(people, behaviours, tiles)
