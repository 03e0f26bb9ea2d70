"""Keeps one camera's worker running, and knows how it is doing."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from sitewatch.events.service_kinds import HEALTH
from sitewatch.evidence import journal
from sitewatch.service.database_writer import DatabaseWriter
from sitewatch.service.handle import Launch, WorkerHandle
from sitewatch.service.messages import Command, Degradation, Status, WorkerConfig
from sitewatch.service.notices import Notices
from sitewatch.service.recorder import FINISH_SECONDS
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.schema import now
from sitewatch.video.capture import SILENT_SECONDS

FIRST_RESTART = 0.5
LONGEST_RESTART = 30.0
NOTABLE_GAP = timedelta(minutes=1)
"""Receivers are told when the service was down for longer. An ordinary restart only shows on the timeline."""
RATE_SECONDS = 10.0
STALLED_SECONDS = 8.0
_LOG = logging.getLogger(__name__)


class Supervisor:
    def __init__(
        self,
        camera_id: int,
        unwatched_since: datetime | None,
        config: WorkerConfig,
        store: Store,
        database_writer: DatabaseWriter,
        observe: Callable[[str, Status], None],
        launch: Launch,
    ) -> None:
        self.id = camera_id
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
        self.placement: Sequence[Sequence[float | None]] = ()
        self._heard_at = time.monotonic()
        self._notices = Notices(store, database_writer, config.camera.id)
        self._unraised_outage: datetime | None = None
        """When the camera went offline, for as long as no rule has made an event of that."""
        if unwatched_since:
            self._open_gap(unwatched_since, "Sitewatch was not running", now() - unwatched_since > NOTABLE_GAP)
        self._thread = threading.Thread(target=self._supervise, daemon=True, name=f"camera {camera_id}")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._send("stop")

    def join(self) -> None:
        self._thread.join(FINISH_SECONDS + 10)

    def reconfigure(self, config: WorkerConfig) -> None:
        with self._changed:
            self.config = config
            self._picture = (-1e9, b"")
            self._send(config)

    def accept_view(self) -> None:
        self._send("accept the view")

    @property
    def degraded(self) -> tuple[Degradation, ...]:
        """Includes a worker that has fallen silent, which cannot say so itself."""
        if self.running and time.monotonic() - self._heard_at > STALLED_SECONDS:
            return (Degradation("frames", "its analysis has stalled", "It is started again if that lasts"),)
        return self.status.degraded if self.seeing else ()

    def picture(self) -> bytes | None:
        """Gives the live picture with its overlays. An old one is never passed off as live."""
        self._send("show")
        with self._changed:
            fresh = self._changed.wait_for(lambda: time.monotonic() - self._picture[0] < 1.2, timeout=2 * self.seeing)
            return self._picture[1] if fresh else None

    @property
    def condition(self) -> str:
        """Its state as people are shown it."""
        return "degraded" if self.degraded and self.status.state == "watching" else self.status.state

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
            self._open_gap(died, f"The camera was not watched: {cause}", notify=True)
            steady = time.monotonic() - began > 2 * LONGEST_RESTART
            wait = FIRST_RESTART if steady else min(max(2 * wait, FIRST_RESTART), LONGEST_RESTART)
        for name in self._notices.names:
            self._notices.end(name)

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
        self._note_outage(status)
        self._note_degradations(status)
        self._heard_at = time.monotonic()
        self.placement = status.placement or self.placement
        with self._changed:
            self.status = replace(status, picture=None)
            if status.picture:
                self._picture = time.monotonic(), status.picture
                self._changed.notify_all()
        if self.running:
            self._notices.end("gap")

    def _note_outage(self, status: Status) -> None:
        """An outage that is too short for an alert is still a gap on the timeline."""
        if status.state == "offline" and self.seeing:
            self._unraised_outage = now() - timedelta(seconds=SILENT_SECONDS * (status.detail == "it sends nothing"))
        raised = any(rule.kind == "camera" and rule.id in status.active for rule in self.config.camera.rules)
        if self._unraised_outage and status.state == "watching":
            self._open_gap(self._unraised_outage, "The camera was offline for a moment", notify=False)
        if status.state != "offline" or raised:
            self._unraised_outage = None

    def _note_degradations(self, status: Status) -> None:
        present: dict[str, Degradation] = {each.name: each for each in status.degraded}
        for name in self._notices.names - present.keys() - {"gap"}:
            self._notices.end(name)
        for name in present.keys() - self._notices.names:
            reason = f"{present[name].cause.capitalize()}. {present[name].remedy}"
            self._notices.begin(name, HEALTH, reason, self.config.receivers_of(HEALTH))

    def _open_gap(self, start: datetime, reason: str, notify: bool) -> None:
        self._notices.begin("gap", "camera", reason, self.config.receivers_of("camera") if notify else [], start)
