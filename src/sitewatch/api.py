"""The main jobs as Python calls. `None` for a model means the shipped one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from sitewatch.analysis.calibration import Calibration
from sitewatch.analysis.result import Classification, FrameResult
from sitewatch.config.camera import CameraConfig
from sitewatch.config.site import Site
from sitewatch.core.boxes import Box
from sitewatch.core.errors import InputError
from sitewatch.core.frame import Frame
from sitewatch.core.scene import Scene, Track
from sitewatch.events.event import Event
from sitewatch.files.images import read_image
from sitewatch.inference.pool import ModelChoice, ModelPool
from sitewatch.inference.stills import Still, examine, questions_called
from sitewatch.retrieval.ranking import direction_of
from sitewatch.runs.batch import WatchOptions, jobs_for, opened
from sitewatch.runs.reading import run_folders
from sitewatch.runs.searching import Match, best_matches, indexes_of
from sitewatch.runs.splitting import on_the_clock_of, part_at
from sitewatch.video.source import find_sources

PathLike = str | Path


@dataclass(frozen=True)
class Motion:
    score: float
    threshold: float
    box: Box | None
    """The most unusual region."""
    scope: str
    """Local or global."""
    heat: np.ndarray | None = field(repr=False)
    """A small array over the picture, with score against threshold on the unusual pixels and 0 elsewhere."""


@dataclass(frozen=True)
class Result:
    """One frame of the source, with all that is known at that moment."""

    frame: Frame
    people: Sequence[Track]
    looks: Sequence[Classification]
    motion: Motion | None
    ongoing: Sequence[Event]
    events: Sequence[Event]
    notes: Sequence[str]
    scene: Scene = field(repr=False)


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
    fps: float | None = None,
    seconds: float | None = None,
) -> Iterator[Result]:
    """Gives a result for each frame of a video, folder, stream URL or webcam. Nothing is written to disk."""
    sources = find_sources(str(source), fps)
    settings = Site.load(_path(site), camera if site else None, _path(behaviours))
    choice = ModelChoice(_path(people) or settings.models.people, settings.models.behaviours, None, tiles)
    models = _models(replace(choice, min_score=min_score), video=True)
    options = WatchOptions(seconds=seconds)
    cameras = [settings.camera(settings.camera_id_of(each), live=each.live, motion=_path(motion)) for each in sources]
    for job in jobs_for(list(zip(sources, cameras, strict=True)), options):
        with opened(job, models, options) as (reader, pipeline):
            parts = reader.parts
            results = (
                on_the_clock_of(part_at(parts, result.scene.time), result, parts, only_its_own=False)
                for result in pipeline.run(reader, recording=not reader.live)
            )
            yield from _live_results(results) if reader.live else _one_for_each_frame(results)
        if fault := next((part.fault for part in parts if part.fault), None):
            raise InputError(fault)


def detect_image(
    image: PathLike | np.ndarray,
    *,
    people: PathLike | None = None,
    behaviours: PathLike | None = None,
    min_score: float | None = None,
    tiles: bool = False,
    kinds: str | Sequence[str] = (),
    phrases: str | Sequence[str] = (),
) -> Still:
    """Finds people and behaviours in a picture file, or in an RGB array. `kinds` and `phrases` add scores."""
    if not isinstance(image, np.ndarray):
        image = read_image(Path(image))
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise InputError(f"a picture is a uint8 array of (height, width, 3), not {image.dtype} of {image.shape}")
    models = _models(ModelChoice(_path(people), _path(behaviours), tiles=tiles), video=False)
    return examine(image, models, min_score, questions_called(_listed(kinds), _listed(phrases), models))


def calibrate(*videos: PathLike, out: PathLike, seconds: float | None = None) -> None:
    """Learns one camera's normal motion, and writes the file that `watch` takes as `motion`."""
    sources = [source for video in videos for source in find_sources(video)]
    calibration = Calibration("default", _models(ModelChoice(), video=True), len(sources), seconds)
    for source in sources:
        calibration.add(source, CameraConfig(id=source.name))
    calibration.model().write(Path(out))


def search(words: str, *results: PathLike, top: int = 1000) -> list[Match]:
    """Gives the people in the results of `sitewatch watch` who fit a description best, the best first."""
    folders = run_folders([Path(each) for each in results])
    direction = direction_of(words)
    return best_matches(indexes_of(folders), direction, top)


def _live_results(results: Iterable[FrameResult]) -> Iterator[Result]:
    """While a camera is offline, its last frame comes again, but only to bring events."""
    for result in results:
        if result.frame and (result.new_frame or result.ongoing or result.ended or result.notes):
            yield _public(result)


def _one_for_each_frame(results: Iterable[FrameResult]) -> Iterator[Result]:
    """Holds each result of a recording back by one, so that the last frame's can bring the events that end with it."""
    held: Result | None = None
    for result in results:
        if result.new_frame:
            if held:
                yield held
            held = _public(result)
        elif held:
            yield replace(held, ongoing=(), events=[*held.events, *result.ended], notes=[*held.notes, *result.notes])


def _public(result: FrameResult) -> Result:
    assert result.frame
    scene = result.scene
    motion = None
    if reading := result.motion:
        threshold = scene.signal("motion").threshold
        motion = Motion(reading.score or 0.0, threshold, reading.box, reading.label or "local", reading.heat)
    people = list(scene.tracks)
    return Result(
        result.frame, people, result.classifications, motion, result.ongoing, result.ended, result.notes, scene
    )


def _listed(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _path(given: PathLike | None) -> Path | None:
    return Path(given) if given else None


def _models(choice: ModelChoice, video: bool) -> ModelPool:
    files = (path for path in (choice.people, choice.behaviours) if path and path.exists())
    return _loaded(choice, video, tuple(path.stat().st_mtime_ns for path in files))


@lru_cache(maxsize=1)
def _loaded(choice: ModelChoice, video: bool, changed: tuple[int, ...]) -> ModelPool:
    """Keeps the models between calls, until other files are named or the files change."""
    return ModelPool(choice, video)
