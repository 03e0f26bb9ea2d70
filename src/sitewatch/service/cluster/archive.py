"""Spreads recordings over a cluster, one to a core.

Each attempt writes into a folder of its own, and only the client moves a finished one into place. So however often a
recording is begun, its results appear once and whole.
"""

import hashlib
import shutil
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import ray
from filelock import FileLock, Timeout

from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.core.files import write_whole
from sitewatch.core.progress import Progress, Report
from sitewatch.pipeline.batch import Outcome, watch_one
from sitewatch.pipeline.job import Job, JobSettings, use_threads
from sitewatch.pipeline.outputs.folders import ResultFolders
from sitewatch.rules.camera import Camera
from sitewatch.service.cluster.connection import Beacon, beacon_in, needs
from sitewatch.video.source import Source

ATTEMPTS = ".attempts"
FINGERPRINT_FILE = ".job"
RETRIES = 3


def watch_spread(
    sources: Sequence[tuple[Source, Camera]], job: Job, out: Path, render: bool, stop: threading.Event, report: Report
) -> Iterator[Outcome]:
    """Leaves out the recordings that an earlier run finished with the same settings."""
    if live := [source.shown for source, _ in sources if source.live]:
        raise SettingsError(f"{live[0]} is live; to spread cameras over a cluster, use 'sitewatch serve --cluster'")
    folders = ResultFolders(out, lambda note: report(Progress("", 0, 0, note)))
    task = ray.remote(_attempt).options(max_retries=RETRIES, **needs(1, job.settings))
    with ExitStack() as cleaning:
        beacon = cleaning.enter_context(beacon_in(_attempts_folder(out, cleaning)))
        waiting: dict[ray.ObjectRef, tuple[Source, Path, str]] = {}
        cleaning.callback(_abandon, waiting)
        for source, camera in sources:
            mark = _fingerprint(source, camera, job, render)
            folder = folders.claim(source.name, keeping=partial(_is_marked, mark))
            if not _is_marked(mark, folder):
                waiting[task.remote(source, camera, job.settings, render, beacon)] = source, folder, mark
        if done := len(sources) - len(waiting):
            report(Progress("", 0, 0, f"{done} of {len(sources)} recordings were done already, and are kept"))
        while waiting and not stop.is_set():
            for finished in ray.wait(list(waiting), timeout=0.2)[0]:
                yield _collected(finished, *waiting.pop(finished))
            report(Progress("recordings", len(sources) - len(waiting), len(sources)))


def _attempt(source: Source, camera: Camera, settings: JobSettings, render: bool, beacon: Beacon) -> Outcome:
    def own_folder(_: str) -> Path:
        (folder := beacon.path.with_name(uuid.uuid4().hex)).mkdir()
        return folder

    use_threads(1)
    try:
        beacon.follow()
        return watch_one(source, camera, Job.load(settings), own_folder, render)
    except SitewatchError as error:
        return Outcome(f"{source.shown}: {error}")


def _collected(finished: ray.ObjectRef, source: Source, folder: Path, mark: str) -> Outcome:
    folder.rmdir()
    try:
        outcome: Outcome = ray.get(finished)
    except ray.exceptions.RayError as error:
        return Outcome(f"{source.shown}: no node could finish it ({type(error).__name__}); run the command again")
    if not outcome.folder:
        return outcome
    if not outcome.fault:
        write_whole(outcome.folder / FINGERPRINT_FILE, mark)
    return replace(outcome, folder=outcome.folder.rename(folder))


def _abandon(waiting: dict[ray.ObjectRef, tuple[Source, Path, str]]) -> None:
    for unfinished, (_, folder, _) in waiting.items():
        ray.cancel(unfinished, force=True)
        with suppress(OSError):
            folder.rmdir()


def _attempts_folder(out: Path, cleaning: ExitStack) -> Path:
    """Emptied at the end, also of what a killed client left."""
    (folder := out / ATTEMPTS).mkdir(exist_ok=True)
    try:
        cleaning.enter_context(FileLock(folder / "lock", blocking=False))
    except Timeout:
        raise SettingsError(f"{out} is in use by another 'sitewatch watch --cluster'") from None
    cleaning.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _fingerprint(source: Source, camera: Camera, job: Job, render: bool) -> str:
    files = [*(source.pictures or [Path(source.address)]), *filter(None, [job.settings.motion, camera.motion])]
    states = [(state.st_size, state.st_mtime_ns) for state in (path.stat() for path in files if path.exists())]
    facts = version("sitewatch"), source.address, source.fps, states, camera, job.settings, job.hashes, render
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()


def _is_marked(mark: str, folder: Path) -> bool:
    return (path := folder / FINGERPRINT_FILE).is_file() and path.read_bytes() == mark.encode()
