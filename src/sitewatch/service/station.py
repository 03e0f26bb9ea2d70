"""The running service: its cameras, receivers and chores. The review page sees it through this class."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Self

from filelock import FileLock, Timeout
from prometheus_client import generate_latest
from tzlocal import get_localzone

from sitewatch import assets
from sitewatch.core.errors import SettingsError, StoreError
from sitewatch.core.machine import usable_cores
from sitewatch.detect.runtime import Engine
from sitewatch.pipeline.job import JobSettings
from sitewatch.service.clerk import Clerk
from sitewatch.service.clips import spool_folder
from sitewatch.service.housekeeping import Housekeeping
from sitewatch.service.keeper import Keeper
from sitewatch.service.link import Launch, ProcessLink
from sitewatch.service.metrics import Metrics
from sitewatch.service.notifier import Notifier
from sitewatch.service.plan import Plan
from sitewatch.service.settings import SiteSettings
from sitewatch.store import cameras, events, outbox
from sitewatch.store.database import Store
from sitewatch.store.schema import now

CHORE_SECONDS = 3.0
_LOG = logging.getLogger(__name__)


class Station:
    def __init__(
        self,
        settings: SiteSettings,
        store: Store,
        page: str,
        engine: Engine | None = None,
        cluster: Launch | None = None,
    ) -> None:
        """`page` is the review page's address, unless the site file gives another."""
        site = settings.file.site
        self.settings, self.store, self._cluster = settings, store, cluster
        self.page = str(site.url or page).rstrip("/")
        self.timezone = site.timezone or get_localzone()
        models = settings.file.models
        self._job = JobSettings(models.people, models.behaviours, engine=engine, timezone=self.timezone)
        self.keepers: dict[int, Keeper] = {}
        self._metrics, self._clerk, self._stopping = Metrics(), Clerk(), threading.Event()
        self._notifiers = [
            Notifier(name, sender, store, self.page, self.timezone) for name, sender in settings.senders.items()
        ]
        told = [name for name, receiver in settings.receivers.items() if receiver.wants(None, "disk")]
        # The demo has no business applying its retention to a real site's store.
        only_camera = "demo" if settings.file.path == assets.DEMO_SITE else None
        self._housekeeping = Housekeeping(store, site.retention, told, only_camera)
        self._chore_problem: str | None = None

    @contextmanager
    def running(self) -> Iterator[Self]:
        try:
            lock = FileLock(self.store.folder / "serve.lock").acquire(blocking=False)
        except Timeout:
            raise SettingsError(f"{self.store.folder} is in use by another 'sitewatch serve'") from None
        with lock:
            spool_folder(self.store).mkdir(exist_ok=True)
            events.close_abandoned(self.store, now())
            self._make_keepers()
            for keeper in self.keepers.values():
                keeper.start()
            for notifier in self._notifiers:
                threading.Thread(target=notifier.run, args=[self._stopping], daemon=True).start()
            threading.Thread(target=self._do_chores, daemon=True).start()
            try:
                yield self
            finally:
                self._stop()

    def redraw(self, keeper: Keeper) -> None:
        """Put a camera's stored drawings into force."""
        keeper.follow(self.settings.camera(keeper.plan.name, cameras.drawings(self.store, keeper.id)))

    def problems(self) -> list[str]:
        """What a person should put right, beyond the cameras' own states."""
        stuck = [self._chore_problem, self._clerk.problem, *(each.status.problem for each in self.keepers.values())]
        found = [
            *self._housekeeping.problems,
            *(text[0].upper() + text[1:] for text in stuck if text),
            *(
                f"Receiver {each.name} does not take notifications; they wait"
                for each in self._notifiers
                if each.failing
            ),
        ]
        return list(dict.fromkeys(found))

    def metrics(self) -> bytes:
        metrics, waiting = self._metrics, outbox.waiting(self.store)
        for name in {*self.settings.receivers, *waiting}:
            metrics.waiting.labels(name).set(waiting.get(name, 0))
        metrics.evidence.set(self._housekeeping.evidence_bytes)
        metrics.free.set(shutil.disk_usage(self.store.folder).free)
        metrics.problems.set(len(self.problems()))
        return generate_latest(metrics.registry)

    def _make_keepers(self) -> None:
        settings, store = self.settings, self.store
        known = cameras.known(store, adding=settings.sources)
        for name, source in settings.sources.items():
            plan = Plan(
                name=name,
                source=source,
                camera=settings.camera(name, cameras.drawings(store, known[name].id)),
                job=self._job,
                receivers=settings.receivers,
                folder=store.folder,
                database=store.url,
                threads=1 if self._cluster else max(1, usable_cores() // len(settings.sources)),
            )
            self.keepers[known[name].id] = Keeper(
                known[name], plan, store, self._clerk, self._metrics.observe, self._cluster or ProcessLink
            )

    def _do_chores(self) -> None:
        while not self._stopping.is_set():
            problem = None
            try:
                self._housekeeping.do_chores()
                cameras.mark_watched(self.store, [each.id for each in self.keepers.values() if each.running])
            except StoreError as error:
                problem = str(error)
            except Exception as error:  # Retention must outlive any one bad file, or the disk would fill.
                problem = f"housekeeping failed: {error}"
            if problem and problem != self._chore_problem:
                _LOG.error(problem)
            self._chore_problem = problem
            self._stopping.wait(CHORE_SECONDS)

    def _stop(self) -> None:
        self._stopping.set()
        watched = [keeper.id for keeper in self.keepers.values() if keeper.running]
        self._clerk.do(partial(cameras.mark_watched, self.store, watched))
        for keeper in self.keepers.values():
            keeper.stop()
        for keeper in self.keepers.values():
            keeper.join()
        self._clerk.finish(timeout=5)
