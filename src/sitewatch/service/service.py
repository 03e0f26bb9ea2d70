"""The running service: its cameras, receivers and chores. The review page sees it through this class."""

import hashlib
import logging
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Self
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from prometheus_client import generate_latest
from tzlocal import get_localzone

from sitewatch import assets
from sitewatch.config.camera import CameraConfig
from sitewatch.config.site import DISK_KIND, Site
from sitewatch.core.errors import SettingsError, StoreError
from sitewatch.evidence import journal
from sitewatch.evidence.clips import spool_folder
from sitewatch.inference.model_file import Backend
from sitewatch.inference.people import load_people
from sitewatch.inference.pool import ModelChoice
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.handle import Launch, ProcessHandle
from sitewatch.service.housekeeping import Housekeeping
from sitewatch.service.messages import Alert, Status, WorkerConfig
from sitewatch.service.metrics import Metrics
from sitewatch.service.notify.notifier import Notifier
from sitewatch.service.notify.senders import sender_for
from sitewatch.service.recorder import UNSTORED_SECONDS
from sitewatch.service.supervisor import Supervisor
from sitewatch.store import cameras, events, outbox
from sitewatch.store.database import Store
from sitewatch.store.schema import now
from sitewatch.system.machine import usable_cores

CHORE_SECONDS = 3.0
_LOG = logging.getLogger(__name__)


def _is_loopback(host: str | None) -> bool:
    return host is not None and (host.strip("[]") in ("localhost", "::1") or host.startswith("127."))


class Service:
    def __init__(
        self, site: Site, store: Store, page: str, backend: Backend | None = None, cluster: Launch | None = None
    ) -> None:
        """Refuses settings that cannot work. `page` is the review page's address, unless the site file has one."""
        site.check_motion_files()
        if site.models.people:
            load_people(site.models.people)
        self.site = site
        self.store = store
        self.sources = site.live_sources()
        self.page = str(site.file.url or page).rstrip("/")
        self.timezone = site.file.timezone or get_localzone()
        self.supervisors: dict[int, Supervisor] = {}
        self._cluster = cluster
        self._models = ModelChoice(site.models.people, site.models.behaviours, backend=backend)
        self._receivers = site.receivers()
        self._notifiers = []
        for index, (name, receiver) in enumerate(self._receivers.items()):
            try:
                sender = sender_for(receiver.url)
            except SettingsError as error:
                raise site.error(f"notify.{index}", error) from None
            # A link to this machine's loopback address works for nobody elsewhere.
            reachable = site.file.url or not _is_loopback(urlsplit(self.page).hostname) or _is_loopback(sender.host)
            link = self.page if reachable else None
            self._notifiers.append(Notifier(name, receiver.queue, sender, store, link, self.timezone))
        self._metrics = Metrics()
        self._database_writer = DatabaseWriter()
        self._stopping = threading.Event()
        self._told_of_disk = [
            receiver.queue for receiver in self._receivers.values() if receiver.wants(None, DISK_KIND)
        ]
        # The demo has no business applying its retention to a real site's store.
        only_camera = "demo" if site.path == assets.DEMO_SITE else None
        self._housekeeping = Housekeeping(store, site.file.retention, self._told_of_disk, only_camera)
        self._chore_problem: str | None = None
        self._failing_since: datetime | None = None
        self._told_of_failure = False

    @contextmanager
    def running(self) -> Iterator[Self]:
        try:
            lock = FileLock(self.store.folder / "serve.lock").acquire(blocking=False)
        except Timeout:
            raise SettingsError(f"{self.store.folder} is in use by another 'sitewatch serve'") from None
        with lock:
            spool_folder(self.store).mkdir(exist_ok=True)
            outbox.rename(self.store, {each.name: each.queue for each in self._notifiers if each.name != each.queue})
            journal.recover(self.store, journal.left_by(self.store))
            events.close_abandoned(self.store, now())
            self._make_supervisors()
            for supervisor in self.supervisors.values():
                supervisor.start()
            for notifier in self._notifiers:
                threading.Thread(target=notifier.run, args=[self._stopping], daemon=True).start()
            threading.Thread(target=self._do_chores, daemon=True).start()
            try:
                yield self
            finally:
                self._stop()

    def apply_drawings(self, supervisor: Supervisor) -> None:
        """Puts a camera's stored drawings into force."""
        supervisor.reconfigure(self._camera(supervisor.config.camera.id, supervisor.id))

    def problems(self) -> list[str]:
        """Gives what a person should put right, beyond the cameras' own states."""
        stuck = [
            self._chore_problem,
            self._database_writer.problem,
            *(each.status.problem for each in self.supervisors.values()),
        ]
        found = [
            *self._housekeeping.problems,
            *(text[0].upper() + text[1:] for text in stuck if text),
            *(
                f"Receiver {each.name} does not take notifications, so they wait: {each.failure}"
                for each in self._notifiers
                if each.failure
            ),
        ]
        return list(dict.fromkeys(found))

    @property
    def can_store(self) -> bool:
        """Whether the latest chores could write to the database, and the disk has room for evidence."""
        return not (self._chore_problem or self._housekeeping.disk_full)

    def metrics(self) -> bytes:
        metrics = self._metrics
        waiting = outbox.waiting(self.store)
        for notifier in self._notifiers:
            metrics.waiting.labels(notifier.name).set(waiting.get(notifier.queue, 0))
        metrics.evidence.set(self._housekeeping.evidence_bytes)
        metrics.free.set(shutil.disk_usage(self.store.folder).free)
        metrics.problems.set(len(self.problems()))
        return generate_latest(metrics.registry)

    def _camera(self, name: str, row_id: int) -> CameraConfig:
        return self.site.camera(name, cameras.drawings(self.store, row_id), live=True)

    def _make_supervisors(self) -> None:
        rows = cameras.known(self.store, adding=self.sources)
        digests = {
            name: hashlib.sha256(source.shown.encode(errors="replace")).hexdigest()
            for name, source in self.sources.items()
        }
        for name, old_name in cameras.note_sources(self.store, digests, self.site.file.cameras).items():
            _LOG.warning("%s has the source that %s had, so it takes over that camera's drawings", name, old_name)
        for name, source in self.sources.items():
            config = WorkerConfig(
                source=replace(source, certificates=self.store.folder.absolute() / "certificates"),
                camera=self._camera(name, rows[name].id),
                models=self._models,
                receivers=self._receivers,
                folder=self.store.folder,
                database=self.store.url,
                threads=1 if self._cluster else max(1, usable_cores() // len(self.sources)),
            )
            launch = self._cluster or ProcessHandle
            self.supervisors[rows[name].id] = Supervisor(
                rows[name], config, self.store, self._database_writer, self._observe, launch
            )

    def _observe(self, camera: str, status: Status) -> None:
        self._metrics.observe(camera, status)
        for alert in status.unstored:
            self._send_directly(alert)

    def _send_directly(self, alert: Alert) -> None:
        for notifier in self._notifiers:
            if notifier.queue in alert.receivers:
                notifier.send_unstored(alert)

    def _note_store_failure(self, problem: str | None) -> None:
        """Tells receivers once that the store keeps failing. The cause may name hosts, so it is left out."""
        if not problem:
            self._failing_since = None
            self._told_of_failure = False
            return
        self._failing_since = since = self._failing_since or now()
        if not self._told_of_failure and (now() - since).total_seconds() > UNSTORED_SECONDS:
            self._told_of_failure = True
            reason = "The store cannot be written to, so the review page is not being kept up"
            columns = {"camera": "", "kind": DISK_KIND, "start": since, "end": now(), "reason": reason, "open": True}
            self._send_directly(Alert(uuid.uuid4().hex, columns, self._told_of_disk))

    def _do_chores(self) -> None:
        while not self._stopping.is_set():
            problem = None
            try:
                self._housekeeping.do_chores()
                cameras.mark_watched(self.store, [each.id for each in self.supervisors.values() if each.running])
            except StoreError as error:
                problem = str(error)
            except Exception as error:  # Retention must outlive any one bad file, or the disk would fill.
                problem = f"housekeeping failed: {error}"
            if problem and problem != self._chore_problem:
                _LOG.error(problem)
            self._chore_problem = problem
            self._note_store_failure(problem)
            self._stopping.wait(CHORE_SECONDS)

    def _stop(self) -> None:
        self._stopping.set()
        watched = [supervisor.id for supervisor in self.supervisors.values() if supervisor.running]
        self._database_writer.submit(partial(cameras.mark_watched, self.store, watched))
        for supervisor in self.supervisors.values():
            supervisor.stop()
        for supervisor in self.supervisors.values():
            supervisor.join()
        self._database_writer.finish(timeout=5)
