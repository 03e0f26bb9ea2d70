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
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import ray
from filelock import FileLock, Timeout

from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.core.progress import Progress, Report
from sitewatch.files.atomic import write_whole
from sitewatch.inference.pool import ModelChoice, ModelPool, use_threads
from sitewatch.runs.batch import Job, Outcome, WatchOptions, watch_one
from sitewatch.runs.folders import ResultFolders
from sitewatch.service.cluster.connection import SharedFolder, needs, shared_folder
from sitewatch.video.recordings import Recording

ATTEMPTS = ".attempts"
FINGERPRINT_FILE = ".job"
RETRIES = 3


@dataclass(frozen=True)
class _Claim:
    """The folders that a recording's results are to go into, and the fingerprint that says that they are done."""

    recording: Recording
    folders: list[Path]
    mark: str

    def release(self) -> None:
        """Removes those that are still empty."""
        for folder in self.folders:
            with suppress(OSError):
                folder.rmdir()


def watch_spread(
    jobs: Sequence[Job],
    models: ModelPool,
    options: WatchOptions,
    out: Path,
    stop: threading.Event,
    report: Report,
) -> Iterator[Outcome]:
    """Leaves out the recordings that an earlier run finished with the same settings."""
    if live := [job.recording[0].shown for job in jobs if job.live]:
        raise SettingsError(f"{live[0]} is live; to spread cameras over a cluster, use 'sitewatch serve --cluster'")
    folders = ResultFolders(out, lambda note: report(Progress("", 0, 0, note)))
    task = ray.remote(_attempt).options(max_retries=RETRIES, **needs(1, models.choice.backend))
    with ExitStack() as cleaning:
        shared = cleaning.enter_context(shared_folder(_attempts_folder(out, cleaning)))
        waiting: dict[ray.ObjectRef, _Claim] = {}
        cleaning.callback(_abandon, waiting)
        for job in jobs:
            mark = _fingerprint(job, models, options)
            claimed = [folders.claim(source.name, keeping=partial(_is_marked, mark)) for source in job.recording]
            if not all(_is_marked(mark, folder) for folder in claimed):
                waiting[task.remote(job, models.choice, options, shared)] = _Claim(job.recording, claimed, mark)
        if done := len(jobs) - len(waiting):
            report(Progress("", 0, 0, f"{done} of {len(jobs)} recordings were done already, and are kept"))
        while waiting and not stop.is_set():
            for finished in ray.wait(list(waiting), timeout=0.2)[0]:
                yield from _collected(finished, waiting.pop(finished))
            report(Progress("recordings", len(jobs) - len(waiting), len(jobs)))


def _attempt(job: Job, models: ModelChoice, options: WatchOptions, shared: SharedFolder) -> list[Outcome]:
    def own_folder(_: str) -> Path:
        (folder := shared.path.with_name(uuid.uuid4().hex)).mkdir()
        return folder

    use_threads(1)
    try:
        shared.enter()
        return watch_one(job, ModelPool(models), options, own_folder)
    except SitewatchError as error:
        return [Outcome(f"{job.recording[0].shown}: {error}")]


def _collected(finished: ray.ObjectRef, claim: _Claim) -> Iterator[Outcome]:
    claim.release()
    try:
        outcomes: list[Outcome] = ray.get(finished)
    except ray.exceptions.RayError as error:
        cause = f"no node could finish it ({type(error).__name__}); run the command again"
        outcomes = [Outcome(f"{claim.recording[0].shown}: {cause}")]
    is_whole = not any(outcome.fault for outcome in outcomes)
    for outcome in outcomes:
        if outcome.source and outcome.folder:
            folder = claim.folders[claim.recording.index(outcome.source)]
            if is_whole:
                write_whole(outcome.folder / FINGERPRINT_FILE, claim.mark)
            if not folder.exists():  # Or a client put it in place, and was killed before it moved the others.
                outcome.folder.rename(folder)
            outcome = replace(outcome, folder=folder)
        yield outcome


def _abandon(waiting: dict[ray.ObjectRef, _Claim]) -> None:
    for unfinished, claim in waiting.items():
        ray.cancel(unfinished, force=True)
        claim.release()


def _attempts_folder(out: Path, cleaning: ExitStack) -> Path:
    """Makes the folder for attempts. It is emptied at the end, also of what a killed client left."""
    (folder := out / ATTEMPTS).mkdir(exist_ok=True)
    try:
        cleaning.enter_context(FileLock(folder / "lock", blocking=False))
    except Timeout:
        raise SettingsError(f"{out} is in use by another 'sitewatch watch --cluster'") from None
    cleaning.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _fingerprint(job: Job, models: ModelPool, options: WatchOptions) -> str:
    recording, camera = job
    files = [path for source in recording for path in source.pictures or [Path(source.address)]]
    files += filter(None, [camera.motion])
    states = [(state.st_size, state.st_mtime_ns) for state in (path.stat() for path in files if path.exists())]
    sources = [(source.address, source.fps, source.recorded, source.camera) for source in recording]
    facts = version("sitewatch"), sources, states, camera, models.choice, models.hashes, options
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()


def _is_marked(mark: str, folder: Path) -> bool:
    return (path := folder / FINGERPRINT_FILE).is_file() and path.read_bytes() == mark.encode()
