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

from sitewatch.config.camera import CameraConfig
from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.core.progress import Progress, Report
from sitewatch.files.atomic import write_whole
from sitewatch.inference.pool import ModelChoice, ModelPool, use_threads
from sitewatch.runs.batch import Outcome, WatchOptions, watch_one
from sitewatch.runs.folders import ResultFolders
from sitewatch.service.cluster.connection import SharedFolder, needs, shared_folder
from sitewatch.video.source import Source

ATTEMPTS = ".attempts"
FINGERPRINT_FILE = ".job"
RETRIES = 3


def watch_spread(
    sources: Sequence[tuple[Source, CameraConfig]],
    models: ModelPool,
    options: WatchOptions,
    out: Path,
    stop: threading.Event,
    report: Report,
) -> Iterator[Outcome]:
    """Leaves out the recordings that an earlier run finished with the same settings."""
    if live := [source.shown for source, _ in sources if source.live]:
        raise SettingsError(f"{live[0]} is live; to spread cameras over a cluster, use 'sitewatch serve --cluster'")
    folders = ResultFolders(out, lambda note: report(Progress("", 0, 0, note)))
    task = ray.remote(_attempt).options(max_retries=RETRIES, **needs(1, models.choice))
    with ExitStack() as cleaning:
        shared = cleaning.enter_context(shared_folder(_attempts_folder(out, cleaning)))
        waiting: dict[ray.ObjectRef, tuple[Source, Path, str]] = {}
        cleaning.callback(_abandon, waiting)
        for source, camera in sources:
            mark = _fingerprint(source, camera, models, options)
            folder = folders.claim(source.name, keeping=partial(_is_marked, mark))
            if not _is_marked(mark, folder):
                waiting[task.remote(source, camera, models.choice, options, shared)] = source, folder, mark
        if done := len(sources) - len(waiting):
            report(Progress("", 0, 0, f"{done} of {len(sources)} recordings were done already, and are kept"))
        while waiting and not stop.is_set():
            for finished in ray.wait(list(waiting), timeout=0.2)[0]:
                yield _collected(finished, *waiting.pop(finished))
            report(Progress("recordings", len(sources) - len(waiting), len(sources)))


def _attempt(
    source: Source, camera: CameraConfig, models: ModelChoice, options: WatchOptions, shared: SharedFolder
) -> Outcome:
    def own_folder(_: str) -> Path:
        (folder := shared.path.with_name(uuid.uuid4().hex)).mkdir()
        return folder

    use_threads(1)
    try:
        shared.enter()
        return watch_one(source, camera, ModelPool(models), options, own_folder)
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
    """Makes the folder for attempts. It is emptied at the end, also of what a killed client left."""
    (folder := out / ATTEMPTS).mkdir(exist_ok=True)
    try:
        cleaning.enter_context(FileLock(folder / "lock", blocking=False))
    except Timeout:
        raise SettingsError(f"{out} is in use by another 'sitewatch watch --cluster'") from None
    cleaning.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _fingerprint(source: Source, camera: CameraConfig, models: ModelPool, options: WatchOptions) -> str:
    files = [*(source.pictures or [Path(source.address)]), *filter(None, [camera.motion])]
    states = [(state.st_size, state.st_mtime_ns) for state in (path.stat() for path in files if path.exists())]
    facts = version("sitewatch"), source.address, source.fps, states, camera, models.choice, models.hashes, options
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()


def _is_marked(mark: str, folder: Path) -> bool:
    return (path := folder / FINGERPRINT_FILE).is_file() and path.read_bytes() == mark.encode()
