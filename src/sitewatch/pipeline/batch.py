"""Watching several sources in one run. One that fails does not stop the others."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from sitewatch.core.errors import InputError
from sitewatch.core.event import Event, clock
from sitewatch.core.progress import Progress, Report, unreported
from sitewatch.pipeline.job import Job
from sitewatch.pipeline.outputs import record
from sitewatch.pipeline.outputs.folders import ResultFolders
from sitewatch.pipeline.watcher import Watcher
from sitewatch.rules.camera import Camera
from sitewatch.video.reader import Reader
from sitewatch.video.source import Source


@dataclass(frozen=True)
class Outcome:
    fault: str | None
    folder: Path | None = None
    headline: str = ""
    events: Sequence[Event] = ()


def watch_one(
    source: Source,
    camera: Camera,
    job: Job,
    claim: Callable[[str], Path],
    render: bool,
    stop: threading.Event | None = None,
    report: Report = unreported,
) -> Outcome:
    """`claim` gives the folder for a source's name, once the source has opened."""
    if source.live:
        job.warm_up()
    try:
        with Reader(source, stop) as reader:
            watcher, folder = Watcher(reader, job, camera, every_picture=render), claim(source.name)
            summary = record(watcher, folder, render, report)
    except InputError as error:
        return Outcome(str(error))
    small = f", {summary.not_judged} too small to judge" if summary.not_judged else ""
    headline = (
        f"{source.name}: {clock(summary.seconds)} watched in {summary.elapsed:.1f} s; "
        f"people: {summary.people}{small}; events: {len(summary.events)}"
    )
    return Outcome(summary.fault, folder, headline, summary.events)


def watch_all(
    sources: Sequence[tuple[Source, Camera]], job: Job, out: Path, render: bool, stop: threading.Event, report: Report
) -> Iterator[Outcome]:
    """Recordings go one after another, and live sources beside them, until they end or `stop` is set."""
    folders = ResultFolders(out, lambda note: report(Progress("", 0, 0, note)))

    def watch(source: Source, camera: Camera) -> Outcome | None:
        return None if stop.is_set() else watch_one(source, camera, job, folders.claim, render, stop, report)

    with ThreadPoolExecutor(1) as in_turn, ThreadPoolExecutor(max(1, len(sources))) as at_once:
        futures = [(at_once if source.live else in_turn).submit(watch, source, camera) for source, camera in sources]
        try:
            yield from filter(None, (future.result() for future in as_completed(futures)))
        except BaseException:
            stop.set()
            raise
