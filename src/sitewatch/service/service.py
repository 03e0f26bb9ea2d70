"""The running service: its cameras, receivers and chores. The review page sees it through this class."""

import hashlib
import logging
import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Self

from filelock import FileLock, Timeout
from prometheus_client import generate_latest
from tzlocal import get_localzone

from sitewatch import assets
from sitewatch.config.camera import CameraConfig
from sitewatch.config.site import Site
from sitewatch.config.site_file import Receiver, queues_for
from sitewatch.core.errors import SettingsError, StoreError
from sitewatch.events.service_kinds import DISK, NOTICES, SETTINGS, rule_title
from sitewatch.evidence import journal
from sitewatch.evidence.spool import migrate_spools
from sitewatch.inference.model_file import Backend
from sitewatch.inference.people import load_people
from sitewatch.inference.pool import ModelChoice
from sitewatch.inference.server import ServerAddress
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.handle import Launch, ProcessHandle
from sitewatch.service.housekeeping import Housekeeping, Policy
from sitewatch.service.indexer import Indexer
from sitewatch.service.messages import Alert, Status, WorkerConfig
from sitewatch.service.metrics import Metrics
from sitewatch.service.notify.delivery import Delivery, Surroundings
from sitewatch.service.notify.presence import CameraState
from sitewatch.service.recorder import UNSTORED_SECONDS
from sitewatch.service.shared_models import SharedModels
from sitewatch.service.supervisor import Supervisor
from sitewatch.service.text_encoder_loader import TextEncoderLoader
from sitewatch.store import cameras, events, log, outbox, pauses, receivers
from sitewatch.store.database import Store
from sitewatch.store.pauses import PauseKind
from sitewatch.store.schema import Pause, StoredCamera, now
from sitewatch.video.source import Source

CHORE_SECONDS = 3.0
HAD_SITE_FILE = "had-site-file"
"""A file of this name marks a store that has been served with a site file."""
_LOG = logging.getLogger(__name__)


class Service:
    def __init__(
        self, site: Site, store: Store, page: str, backend: Backend | None = None, cluster: Launch | None = None
    ) -> None:
        """Refuses settings that cannot work. `page` is the review page's address, unless the site file has one."""
        site.check_motion_files()
        if site.models.people:
            load_people(site.models.people, backend=backend)
        self.store = store
        self.page = str(site.file.url or page).rstrip("/")
        self.timezone = site.file.timezone or get_localzone()
        self.site = self._written_site = site
        """The settings in force: those of the site file, with what was added on the page."""
        self.supervisors: Mapping[int, Supervisor] = {}
        self.deliveries: Mapping[str, Delivery] = {}
        """These two are replaced whole when the settings change, so any thread may walk through them."""
        self.pauses: list[Pause] = []
        self.editing = threading.RLock()
        """Is held from when a change of settings is checked until it is in force."""
        self.shared_models: SharedModels | None = None
        self.indexer = Indexer(store, lambda: self.supervisors.values())
        self.text_encoder = TextEncoderLoader()
        self._backend = backend
        self._cluster = cluster
        self._model_server = ServerAddress()
        self._metrics = Metrics()
        self._database_writer = DatabaseWriter()
        self._housekeeping = Housekeeping(store, Policy())
        self._started = False
        self._stopping = threading.Event()
        self._chore_problem: str | None = None
        self._failing_since: datetime | None = None
        self._told_of_failure = False
        self.reload()

    @contextmanager
    def running(self) -> Iterator[Self]:
        try:
            lock = FileLock(self.store.folder / "serve.lock").acquire(blocking=False)
        except Timeout:
            raise SettingsError(f"{self.store.folder} is in use by another 'sitewatch serve'") from None
        with lock:
            store = self.store
            journal.spool_folder(store).mkdir(exist_ok=True)
            if not self.site.is_demo:
                with suppress(OSError):
                    (store.folder / HAD_SITE_FILE).touch()
            outbox.rename(store, {name: each.receiver.queue for name, each in self.deliveries.items()})
            journal.recover(store, journal.left_by(store))
            events.close_abandoned(store, now())
            migrate_spools(store)
            self.shared_models = None if self._cluster else SharedModels(self._model_server, self._backend)
            with closing(self.shared_models) if self.shared_models else nullcontext():
                try:
                    self._started = True
                    for delivery in self.deliveries.values():
                        delivery.start()
                    self._update_cameras(after_restart=True)
                    threading.Thread(target=self._do_chores, daemon=True).start()
                    self.indexer.start()
                    yield self
                finally:
                    self._stop()

    def reload(self) -> None:
        """Puts into force what is stored: the page's cameras, receivers and drawings, and what is disarmed."""
        with self.editing:
            rows = cameras.known(self.store)
            self.pauses = pauses.in_force(self.store)
            self.site = site = self._written_site.with_additions(
                {name: row.settings for name, row in rows.items() if row.settings},
                {name: row.settings for name, row in receivers.added(self.store).items()},
            )
            self.sources = site.live_sources()
            self._detect_sources = site.live_sources("detect_source")
            self._update_deliveries()
            rolling = {
                name: timedelta(hours=each.record.hours) for name, each in site.file.cameras.items() if each.record
            }
            told = queues_for(self.receivers, None, DISK, lasts=False)
            self._housekeeping.policy = Policy(site.file.retention, told, rolling, self._retained_cameras(rows))
            if self._started and not self._stopping.is_set():
                self._update_cameras(after_restart=False)

    @property
    def receivers(self) -> list[Receiver]:
        return [delivery.receiver for delivery in self.deliveries.values()]

    def camera(self, name: str, row_id: int) -> CameraConfig:
        """Gives a camera's settings with its drawings, whether it is armed or not."""
        return self.site.camera(name, cameras.drawings(self.store, row_id), live=True)

    def with_certificates(self, source: Source) -> Source:
        return replace(source, certificates=self.store.folder / "certificates")

    def announce(self, camera: str, reason: str) -> None:
        """Records, and tells receivers, that someone has made the site less watched."""
        values = {"camera": camera, "kind": SETTINGS, "start": now(), "end": now(), "reason": reason}
        events.record(self.store, uuid.uuid4().hex, values, queues_for(self.receivers, camera, SETTINGS, lasts=False))

    def set_pause(self, camera: str, kind: PauseKind, on: bool, until: datetime | None, account: str) -> None:
        """Disarms or snoozes a camera or `pauses.SITE`, or ends that. It is logged, and its beginning is announced."""

        def state() -> str:
            pause = next((each for each in self.pauses if (each.camera, each.kind) == (camera, kind)), None)
            return pauses.in_words(pause, self.timezone) if pause else f"not {kind}"

        with self.editing:
            before = state()
            if on:
                pauses.begin(self.store, camera, kind, until, account)
            else:
                pauses.end(self.store, camera, kind)
            self.reload()
            if state() != before:
                subject = self.site.title_of(camera) or "The whole site"
                action = {"disarmed": "arming", "snoozed": "snooze"}[kind]
                log.write(self.store, account, action, detail=subject, camera=camera, old=before, new=state())
                if on:
                    self.announce(camera, f"{subject} is {state()}, by {account}")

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
                f"Receiver {name} does not take notifications, so they wait: {each.failure}"
                for name, each in self.deliveries.items()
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
        metrics.waiting.clear()
        for name, delivery in self.deliveries.items():
            metrics.waiting.labels(name).set(waiting.get(delivery.receiver.queue, 0))
        metrics.evidence.set(self._housekeeping.evidence_bytes)
        metrics.free.set(shutil.disk_usage(self.store.folder).free)
        metrics.problems.set(len(self.problems()))
        return generate_latest(metrics.registry)

    def _retained_cameras(self, rows: Mapping[str, StoredCamera]) -> list[str] | None:
        """Gives None for all. A store that is served without its site file must not lose what that file would keep."""
        if not self.site.is_demo:
            return None
        if (self.store.folder / HAD_SITE_FILE).exists() or not self.site.added_cameras:
            return ["demo"]
        own = ["demo", *(name for name, row in rows.items() if row.settings is not None)]
        return own if any(row.watched and name not in own for name, row in rows.items()) else None

    def _update_deliveries(self) -> None:
        around = Surroundings(
            self.store,
            self.page,
            bool(self.site.file.url),
            self.timezone,
            lambda camera: self.site.title_of(camera),
            self._camera_states,
            lambda camera, armed, who: self.set_pause(camera, "disarmed", not armed, None, who),
        )
        before = self.deliveries
        deliveries = {}
        for index, (name, receiver) in enumerate(self.site.receivers().items()):
            try:
                unchanged = name in before and before[name].receiver == receiver
                deliveries[name] = before[name] if unchanged else Delivery(name, receiver, around)
            except SettingsError as error:
                raise self.site.error(f"notify.{index}", error) from None
        self.deliveries = deliveries
        for delivery in set(before.values()) - set(deliveries.values()):
            delivery.stop()
        for delivery in set(deliveries.values()) - set(before.values()) if self._started else ():
            delivery.start()

    def _update_cameras(self, after_restart: bool) -> None:
        rows = self._stored_cameras()
        configs = {rows[name].id: self._worker_config(name, rows[name].id) for name in self.sources}
        running = dict(self.supervisors)
        outdated = [
            running.pop(key)
            for key, each in self.supervisors.items()
            if key not in configs or configs[key].capture != each.config.capture
        ]
        _stop_all(outdated)
        for supervisor in outdated:
            self._metrics.forget(supervisor.config.camera.id)
        for key, config in configs.items():
            if key not in running:
                unwatched_since = rows[config.camera.id].watched if after_restart else None
                launch = self._cluster or ProcessHandle
                running[key] = Supervisor(
                    key, unwatched_since, config, self.store, self._database_writer, self._observe, launch
                )
                running[key].start()
            elif running[key].config != config:
                running[key].reconfigure(config)
        self.supervisors = {key: running[key] for key in configs}

    def _stored_cameras(self) -> dict[str, StoredCamera]:
        rows = cameras.known(self.store, adding=self.sources)
        digests = {
            name: hashlib.sha256(source.shown.encode(errors="replace")).hexdigest()
            for name, source in self.sources.items()
        }
        for name, old_name in cameras.note_sources(self.store, digests, self.site.file.cameras).items():
            _LOG.warning("%s has the source that %s had, so it takes over that camera's drawings", name, old_name)
        return rows

    def _worker_config(self, name: str, row_id: int) -> WorkerConfig:
        camera = self.camera(name, row_id)
        rules = camera.rules
        if pauses.covering(self.pauses, name, "disarmed"):
            camera = camera.model_copy(update={"rules": tuple(rule for rule in rules if rule.kind in NOTICES)})
        models = self.site.models
        small = self._detect_sources.get(name)
        return WorkerConfig(
            source=self.with_certificates(self.sources[name]),
            camera=camera,
            # A GPU runs the float model, and it is the model server that has the backend.
            models=ModelChoice(models.people or (assets.PEOPLE if self._backend else None), models.behaviours),
            receivers={name: each.receiver for name, each in self.deliveries.items()},
            folder=self.store.folder,
            database=self.store.url,
            model_server=self._model_server,
            detect_source=small and self.with_certificates(small),
            rules_when_armed=rules,
        )

    def _camera_states(self) -> list[CameraState]:
        states = []
        for supervisor in self.supervisors.values():
            config, status = supervisor.config, supervisor.status
            name = config.camera.id
            rules = {
                str(rule.id): (rule.event_kind, rule_title(rule), rule.id in status.active)
                for rule in config.rules_when_armed
            }
            armed = not pauses.covering(self.pauses, name, "disarmed")
            states.append(
                CameraState(name, self.site.title_of(name), supervisor.condition, status.people, armed, rules)
            )
        return states

    def _observe(self, camera: str, status: Status) -> None:
        self._metrics.observe(camera, status)
        for alert in status.unstored:
            if alert.columns["kind"] in NOTICES or not pauses.covering(self.pauses, camera, "snoozed"):
                self._send_directly(alert)

    def _send_directly(self, alert: Alert) -> None:
        for delivery in self.deliveries.values():
            if delivery.receiver.queue in alert.receivers:
                delivery.notifiers[0].send_unstored(alert)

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
            columns = {"camera": "", "kind": DISK, "start": since, "end": now(), "reason": reason, "open": True}
            self._send_directly(Alert(uuid.uuid4().hex, columns, self._housekeeping.policy.receivers))

    def _do_chores(self) -> None:
        while not self._stopping.is_set():
            problem = None
            try:
                if any(pause.until and pause.until <= now() for pause in self.pauses):
                    self.reload()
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
        self.indexer.stop()
        with self.editing:
            watched = [supervisor.id for supervisor in self.supervisors.values() if supervisor.running]
            self._database_writer.submit(partial(cameras.mark_watched, self.store, watched))
            for delivery in self.deliveries.values():
                delivery.stop()
            _stop_all(list(self.supervisors.values()))
        self._database_writer.finish(timeout=5)


def _stop_all(supervisors: list[Supervisor]) -> None:
    for supervisor in supervisors:
        supervisor.stop()
    for supervisor in supervisors:
        supervisor.join()
