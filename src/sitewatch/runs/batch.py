"""Watches several recordings and cameras in one run. One that fails does not stop the others."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.settings import PipelineSettings
from sitewatch.config.camera import CameraConfig
from sitewatch.core.errors import InputError
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.core.timecode import timecode
from sitewatch.events.event import Event
from sitewatch.inference.pool import ModelPool
from sitewatch.runs.folders import ResultFolders
from sitewatch.runs.writing import RunWriter, write_recording
from sitewatch.video.joining import JoinedReader
from sitewatch.video.recordings import Recording, recordings_among
from sitewatch.video.source import Source


@dataclass(frozen=True)
class WatchOptions:
    settings: PipelineSettings = field(default_factory=PipelineSettings)
    render: bool = True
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
    source: Source | None = None


class Job(NamedTuple):
    recording: Recording
    camera: CameraConfig

    @property
    def live(self) -> bool:
        return self.recording[0].live


def jobs_for(
    sources: Sequence[tuple[Source, CameraConfig]], options: WatchOptions, first_start: datetime | None = None
) -> list[Job]:
    """Joins the files of each camera that follow on, unless only the start of each is to be watched."""
    cameras = {(camera.id, source.live): camera for source, camera in sources}
    jobs: list[Job] = []
    for key, camera in cameras.items():
        own = [source for source, its_camera in sources if (its_camera.id, source.live) == key]
        own = [replace(source, fps=source.fps or camera.fps) if source.live else source for source in own]
        jobs += [Job(each, camera) for each in recordings_among(own, camera.timezone, first_start, not options.seconds)]
    return jobs


@contextmanager
def opened(
    job: Job, models: ModelPool, options: WatchOptions, stop: threading.Event | None = None
) -> Iterator[tuple[JoinedReader, CameraPipeline]]:
    """Opens a recording, and makes the pipeline for it."""
    recording, camera = job
    first = recording[0]
    if first.live:  # Before it is opened, or its first frames would be dropped meanwhile.
        CameraPipeline(camera, models, first.shown, options.settings).warm_up()
    interval = None if options.render else options.settings.interval_at(camera.fps)
    with JoinedReader(recording, stop, camera.timezone, options.seconds, interval) as reader:
        yield reader, CameraPipeline(camera, models, first.shown, options.settings, reader.duration)


def watch_one(
    job: Job,
    models: ModelPool,
    options: WatchOptions,
    claim: Callable[[str], Path],
    stop: threading.Event | None = None,
    report: Report = unreported,
) -> list[Outcome]:
    """Gives an outcome for each source. `claim` gives the folder for a source's name, once the source has opened."""
    try:
        with opened(job, models, options, stop) as (reader, pipeline):
            return [_outcome(writer) for writer in write_recording(reader, pipeline, claim, options.render, report)]
    except InputError as error:
        return [Outcome(str(error))]


def watch_all(
    jobs: Sequence[Job], models: ModelPool, options: WatchOptions, out: Path, stop: threading.Event, report: Report
) -> Iterator[Outcome]:
    """Recordings go one after another, and live sources beside them, until they end or `stop` is set."""
    folders = ResultFolders(out, lambda note: report(Progress("", 0, 0, note)))

    def watch(job: Job) -> list[Outcome]:
        return [] if stop.is_set() else watch_one(job, models, options, folders.claim, stop, report)

    with ThreadPoolExecutor(1) as in_turn, ThreadPoolExecutor(max(1, len(jobs))) as at_once:
        futures = [(at_once if job.live else in_turn).submit(watch, job) for job in jobs]
        try:
            for future in as_completed(futures):
                yield from future.result()
        except BaseException:
            stop.set()
            raise


def _outcome(writer: RunWriter) -> Outcome:
    summary = writer.summary
    small = f", {summary.not_judged} not judged" if summary.not_judged else ""
    headline = (
        f"{summary.source.name}: {timecode(summary.seconds)} watched in {summary.elapsed:.1f} s; "
        f"people: {summary.people}{small}; events: {summary.event_count}"
    )
    return Outcome(summary.fault, writer.folder, headline, list(summary.events), summary.event_count, summary.source)
