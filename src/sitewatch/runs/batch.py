"""Watches several sources in one run. One that fails does not stop the others."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.settings import PipelineSettings
from sitewatch.config.camera import CameraConfig
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.core.timecode import timecode
from sitewatch.events.event import Event
from sitewatch.inference.pool import ModelPool
from sitewatch.runs.folders import ResultFolders
from sitewatch.runs.writing import write_run
from sitewatch.video.reader import Reader
from sitewatch.video.source import Source


@dataclass(frozen=True)
class WatchOptions:
    settings: PipelineSettings = field(default_factory=PipelineSettings)
    render: bool = True
    recorded: datetime | None = None
    """When recordings began. By default it is what each file says."""
    seconds: float | None = None
    """How much of each source to watch."""


@dataclass(frozen=True)
class Outcome:
    fault: str | None
    folder: Path | None = None
    headline: str = ""
    events: Sequence[Event] = ()
    """The latest of them."""
    event_count: int = 0


@contextmanager
def opened(
    source: Source, camera: CameraConfig, models: ModelPool, options: WatchOptions, stop: threading.Event | None = None
) -> Iterator[tuple[Reader, CameraPipeline]]:
    """Opens a source, and makes the pipeline for it."""
    if source.live:  # Before it is opened, or its first frames would be dropped meanwhile.
        CameraPipeline(camera, models, source.shown, options.settings).warm_up()
    with Reader(source, stop, options.recorded, options.seconds) as reader:
        yield reader, CameraPipeline(camera, models, source.shown, options.settings, reader.duration)


def watch_one(
    source: Source,
    camera: CameraConfig,
    models: ModelPool,
    options: WatchOptions,
    claim: Callable[[str], Path],
    stop: threading.Event | None = None,
    report: Report = unreported,
) -> Outcome:
    """`claim` gives the folder for a source's name, once the source has opened."""
    try:
        with opened(source, camera, models, options, stop) as (reader, pipeline):
            folder = claim(source.name)
            summary = write_run(reader, pipeline, folder, options.render, report)
    except InputError as error:
        return Outcome(str(error))
    small = f", {summary.not_judged} not judged" if summary.not_judged else ""
    headline = (
        f"{source.name}: {timecode(summary.seconds)} watched in {summary.elapsed:.1f} s; "
        f"people: {summary.people}{small}; events: {summary.event_count}"
    )
    return Outcome(summary.fault, folder, headline, list(summary.events), summary.event_count)


def watch_all(
    sources: Sequence[tuple[Source, CameraConfig]],
    models: ModelPool,
    options: WatchOptions,
    out: Path,
    stop: threading.Event,
    report: Report,
) -> Iterator[Outcome]:
    """Recordings go one after another, and live sources beside them, until they end or `stop` is set."""
    folders = ResultFolders(out, lambda note: report(Progress("", 0, 0, note)))

    def watch(source: Source, camera: CameraConfig) -> Outcome | None:
        return None if stop.is_set() else watch_one(source, camera, models, options, folders.claim, stop, report)

    with ThreadPoolExecutor(1) as in_turn, ThreadPoolExecutor(max(1, len(sources))) as at_once:
        futures = [(at_once if source.live else in_turn).submit(watch, source, camera) for source, camera in sources]
        try:
            yield from filter(None, (future.result() for future in as_completed(futures)))
        except BaseException:
            stop.set()
            raise
