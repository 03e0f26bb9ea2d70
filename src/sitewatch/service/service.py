"""The running service: its cameras, receivers and chores. The review page sees it through this class."""

import hashlib
import logging
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from typing import Self

from filelock import FileLock, Timeout
from tzlocal import get_localzone

from sitewatch import assets
from sitewatch.config.camera import CameraConfig
from sitewatch.config.site import Site
from sitewatch.config.site_file import Receiver, queues_for
from sitewatch.core.errors import SettingsError
from sitewatch.events.service_kinds import NOTICES, SETTINGS, rule_title
from sitewatch.evidence import journal
from sitewatch.evidence.spool import migrate_spools
from sitewatch.inference.model_file import Backend
from sitewatch.inference.people import load_people
from sitewatch.inference.pool import ModelChoice
from sitewatch.inference.server import ServerAddress
from sitewatch.service.chores import Chores
from sitewatch.service.fleet import Fleet
from sitewatch.service.handle import Launch, ProcessHandle
from sitewatch.service.housekeeping import Housekeeping, Policy, note_site_file
from sitewatch.service.indexer import Indexer
from sitewatch.service.messages import Alert, Status, WorkerConfig
from sitewatch.service.metrics import Metrics
from sitewatch.service.notify.delivery import Delivery, Surroundings
from sitewatch.service.notify.dispatcher import Dispatcher
from sitewatch.service.notify.presence import CameraState
from sitewatch.service.shared_models import SharedModels
from sitewatch.service.supervisor import Supervisor
from sitewatch.service.text_encoder_loader import TextEncoderLoader
from sitewatch.store import cameras, events, log, outbox, pauses, receivers
from sitewatch.store.database import Store
from sitewatch.store.pauses import PauseKind
from sitewatch.store.schema import Pause, StoredCamera, now
from sitewatch.video.source import Source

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
        self.pauses: list[Pause] = []
        self.editing = threading.RLock()
        """Is held from when a change of settings is checked until it is in force."""
        self.indexer = Indexer(store, lambda: self.supervisors.values())
        self.text_encoder = TextEncoderLoader()
        self._backend = backend
        self._cluster = cluster
        self._model_server = ServerAddress()
        self._metrics = Metrics()
        self._fleet = Fleet(store, cluster or ProcessHandle, self._observe, self._metrics.forget)
        self._dispatcher = Dispatcher(self._surroundings())
        self._housekeeping = Housekeeping(store, Policy())
        self._chores = Chores(self._do_chores, self._alert_of_store)
        self._started = False
        self._stopping = threading.Event()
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
            note_site_file(store, self.site)
            outbox.rename(store, {name: each.receiver.queue for name, each in self.deliveries.items()})
            journal.recover(store, journal.left_by(store))
            events.close_abandoned(store, now())
            migrate_spools(store)
            with nullcontext() if self._cluster else closing(SharedModels(self._model_server, self._backend)):
                try:
                    self._started = True
                    self._dispatcher.start()
                    self._update_cameras(after_restart=True)
                    threading.Thread(target=self._chores.run, args=[self._stopping], daemon=True).start()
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
            self._dispatcher.update(site)
            self._housekeeping.policy = Policy.of(site, self.store, rows)
            if self._started and not self._stopping.is_set():
                self._update_cameras(after_restart=False)

    @property
    def supervisors(self) -> Mapping[int, Supervisor]:
        return self._fleet.supervisors

    @property
    def deliveries(self) -> Mapping[str, Delivery]:
        return self._dispatcher.deliveries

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
        stuck = [text[0].upper() + text[1:] for text in (self._chores.problem, *self._fleet.problems) if text]
        found = [*self._housekeeping.problems, *stuck, *self._dispatcher.problems]
        return list(dict.fromkeys(found))

    @property
    def can_store(self) -> bool:
        """Whether the latest chores could write to the database, and the disk has room for evidence."""
        return not (self._chores.problem or self._housekeeping.disk_full)

    def metrics(self) -> bytes:
        queued = outbox.waiting(self.store)
        waiting = {name: queued.get(each.receiver.queue, 0) for name, each in self.deliveries.items()}
        return self._metrics.text(waiting, self._housekeeping.evidence_bytes, self.store.folder, len(self.problems()))

    def _surroundings(self) -> Surroundings:
        return Surroundings(
            self.store,
            self.page,
            bool(self.site.file.url),
            self.timezone,
            lambda camera: self.site.title_of(camera),
            self._camera_states,
            lambda camera, armed, who: self.set_pause(camera, "disarmed", not armed, None, who),
        )

    def _update_cameras(self, after_restart: bool) -> None:
        rows = self._stored_cameras()
        configs = {rows[name].id: self._worker_config(name, rows[name].id) for name in self.sources}
        self._fleet.update(configs, {row.id: row.watched for row in rows.values()} if after_restart else {})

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
                self._dispatcher.send_unstored(alert)

    def _alert_of_store(self, key: str, columns: Mapping[str, object]) -> None:
        self._dispatcher.send_unstored(Alert(key, columns, self._housekeeping.policy.receivers))

    def _do_chores(self) -> None:
        if any(pause.until and pause.until <= now() for pause in self.pauses):
            self.reload()
        self._housekeeping.do_chores()
        cameras.mark_watched(self.store, self._fleet.watched)

    def _stop(self) -> None:
        self._stopping.set()
        self.indexer.stop()
        with self.editing:
            self._dispatcher.stop()
            self._fleet.stop()
