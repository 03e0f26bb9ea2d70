"""Keeps one camera's worker running, and knows how it is doing."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from sitewatch.config.camera import CameraConfig
from sitewatch.evidence import journal
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.handle import Launch, WorkerHandle
from sitewatch.service.messages import Command, Status, WorkerConfig
from sitewatch.service.recorder import FINISH_SECONDS
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.schema import StoredCamera, now

FIRST_RESTART = 0.5
LONGEST_RESTART = 30.0
NOTABLE_GAP = timedelta(minutes=1)
"""Receivers are told when the service was down for longer. An ordinary restart only shows on the timeline."""
RATE_SECONDS = 10.0
_LOG = logging.getLogger(__name__)


class Supervisor:
    def __init__(
        self,
        known: StoredCamera,
        config: WorkerConfig,
        store: Store,
        database_writer: DatabaseWriter,
        observe: Callable[[str, Status], None],
        launch: Launch,
    ) -> None:
        self.id = known.id
        self.config = config
        self.status = Status("starting")
        self.handle: WorkerHandle | None = None
        self._store = store
        self._database_writer = database_writer
        self._observe = observe
        self._launch = launch
        self._analysed: deque[tuple[float, float]] = deque(maxlen=1000)
        self._picture: tuple[float, bytes] = -1e9, b""
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._gap: tuple[str, datetime, str] | None = None
        if known.watched:
            self._open_gap(known.watched, "Sitewatch was not running", now() - known.watched > NOTABLE_GAP)
        self._thread = threading.Thread(target=self._supervise, daemon=True, name=f"camera {known.id}")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._send("stop")

    def join(self) -> None:
        self._thread.join(FINISH_SECONDS + 10)

    def reconfigure(self, camera: CameraConfig) -> None:
        with self._changed:
            self.config = replace(self.config, camera=camera)
            self._picture = (-1e9, b"")
            self._send(camera)

    def picture(self) -> bytes | None:
        """Gives the live picture with its overlays. An old one is never passed off as live."""
        self._send("show")
        with self._changed:
            fresh = self._changed.wait_for(lambda: time.monotonic() - self._picture[0] < 1.2, timeout=2 * self.seeing)
            return self._picture[1] if fresh else None

    @property
    def seeing(self) -> bool:
        return self.status.state in ("watching", "blind")

    @property
    def running(self) -> bool:
        return self.status.state not in ("starting", "crashed")

    def rate_and_lag(self) -> tuple[float, float | None]:
        """Gives the recent rate of analysed frames, and their worst lag."""
        recent = [each for each in list(self._analysed) if time.monotonic() - each[0] < RATE_SECONDS]
        span = time.monotonic() - recent[0][0] if recent else 0
        return len(recent) / max(span, 1), max((lag for _, lag in recent), default=None)

    def _send(self, command: Command) -> None:
        with self._changed:
            if self.handle:
                self.handle.send(command)

    def _supervise(self) -> None:
        wait = 0.0
        while not self._stopping.wait(wait):
            began = time.monotonic()
            cause, died = self._run_worker()
            camera = self.config.camera.id
            self._database_writer.submit(partial(journal.recover, self._store, journal.left_by(self._store, camera)))
            self._database_writer.submit(partial(events.close_abandoned, self._store, now(), camera))
            if self._stopping.is_set():
                break
            self._receive(Status("crashed", cause))
            if self._gap:
                self._record_gap(True, [])
            else:
                self._open_gap(died, f"The camera was not watched: {cause}", notify=True)
            steady = time.monotonic() - began > 2 * LONGEST_RESTART
            wait = FIRST_RESTART if steady else min(max(2 * wait, FIRST_RESTART), LONGEST_RESTART)
        self._close_gap()

    def _run_worker(self) -> tuple[str, datetime]:
        """Runs the worker until it ends, and returns why it did and when."""
        with self._changed:
            try:
                self.handle = handle = self._launch(self.config)
            except OSError as error:
                return f"its worker cannot be started: {error.strerror}", now()
        if self._stopping.is_set():
            self._send("stop")
        cause = None
        for status in handle.statuses():
            if status.state == "crashed":
                cause = status.detail
            else:
                self._receive(status)
        with self._changed:
            self.handle = None
        if self.running and not self._stopping.is_set():  # Making sure of its end can take a while.
            self.status = Status("starting")
        died = now()
        ending = handle.end()
        return cause or ending, died

    def _receive(self, status: Status) -> None:
        if status.state != self.status.state:
            _LOG.info("%s: %s", self.config.camera.id, ", ".join(filter(None, (status.state, status.detail))))
        for note in status.notes:
            _LOG.info("%s: %s", self.config.camera.id, note)
        self._observe(self.config.camera.id, status)
        if status.lag is not None:
            self._analysed.append((time.monotonic(), status.lag))
        with self._changed:
            self.status = replace(status, picture=None)
            if status.picture:
                self._picture = time.monotonic(), status.picture
                self._changed.notify_all()
        if self.running:
            self._close_gap()

    def _open_gap(self, start: datetime, reason: str, notify: bool) -> None:
        self._gap = uuid.uuid4().hex, start, reason
        self._record_gap(True, self.config.receivers_of("camera") if notify else [])

    def _close_gap(self) -> None:
        self._record_gap(False, [])
        self._gap = None

    def _record_gap(self, still_open: bool, receivers: list[str]) -> None:
        if self._gap:
            key, start, reason = self._gap
            values = {"camera": self.config.camera.id, "kind": "camera", "start": start, "end": now(), "reason": reason}
            self._database_writer.submit(
                partial(events.record, self._store, key, values | {"open": still_open}, receivers)
            )
