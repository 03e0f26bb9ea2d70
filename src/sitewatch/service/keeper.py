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

from sitewatch.rules.camera import Camera
from sitewatch.service.clerk import Clerk
from sitewatch.service.link import Launch, Link
from sitewatch.service.plan import Order, Plan, Status
from sitewatch.service.worker import FINISH_SECONDS
from sitewatch.store import events
from sitewatch.store.database import Store
from sitewatch.store.schema import KnownCamera, now

FIRST_RESTART, LONGEST_RESTART = 0.5, 30.0
NOTABLE_GAP = timedelta(minutes=1)
"""Receivers are told when the service was down for longer. An ordinary restart only shows on the timeline."""
RATE_SECONDS = 10.0
_LOG = logging.getLogger(__name__)


class Keeper:
    def __init__(
        self,
        known: KnownCamera,
        plan: Plan,
        store: Store,
        clerk: Clerk,
        observe: Callable[[str, Status], None],
        launch: Launch,
    ) -> None:
        self.id, self.plan, self.status = known.id, plan, Status("starting")
        self.link: Link | None = None
        self._store, self._clerk, self._observe, self._launch = store, clerk, observe, launch
        self._analysed: deque[tuple[float, float]] = deque(maxlen=1000)
        self._picture: tuple[float, bytes] = -1e9, b""
        self._news, self._stopping = threading.Condition(), threading.Event()
        self._gap: tuple[str, datetime, str] | None = None
        if known.watched:
            self._open_gap(known.watched, "Sitewatch was not running", now() - known.watched > NOTABLE_GAP)
        self._thread = threading.Thread(target=self._keep, daemon=True, name=f"camera {known.id}")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._order("stop")

    def join(self) -> None:
        self._thread.join(FINISH_SECONDS + 10)

    def follow(self, camera: Camera) -> None:
        with self._news:
            self.plan, self._picture = replace(self.plan, camera=camera), (-1e9, b"")
            self._order(camera)

    def picture(self) -> bytes | None:
        """With overlays. An old one is never passed off as live."""
        self._order("show")
        with self._news:
            fresh = self._news.wait_for(lambda: time.monotonic() - self._picture[0] < 1.2, timeout=2 * self.seeing)
            return self._picture[1] if fresh else None

    @property
    def seeing(self) -> bool:
        return self.status.state in ("watching", "blind")

    @property
    def running(self) -> bool:
        return self.status.state not in ("starting", "crashed")

    def rate_and_lag(self) -> tuple[float, float | None]:
        """Frames analysed a second, and their worst lag, just lately."""
        recent = [each for each in list(self._analysed) if time.monotonic() - each[0] < RATE_SECONDS]
        span = time.monotonic() - recent[0][0] if recent else 0
        return len(recent) / max(span, 1), max((lag for _, lag in recent), default=None)

    def _order(self, order: Order) -> None:
        with self._news:
            if self.link:
                self.link.send(order)

    def _keep(self) -> None:
        wait = 0.0
        while not self._stopping.wait(wait):
            began, (cause, died) = time.monotonic(), self._run_worker()
            self._clerk.do(partial(events.close_abandoned, self._store, now(), self.plan.name))
            if self._stopping.is_set():
                break
            self._take(Status("crashed", cause))
            if self._gap:
                self._record_gap(True, [])
            else:
                self._open_gap(died, f"The camera was not watched: {cause}", notify=True)
            steady = time.monotonic() - began > 2 * LONGEST_RESTART
            wait = FIRST_RESTART if steady else min(max(2 * wait, FIRST_RESTART), LONGEST_RESTART)
        self._close_gap()

    def _run_worker(self) -> tuple[str, datetime]:
        """Until it ends. Returns why it did, and when."""
        with self._news:
            try:
                self.link = link = self._launch(self.plan)
            except OSError as error:
                return f"its worker cannot be started: {error.strerror}", now()
        if self._stopping.is_set():
            self._order("stop")
        cause = None
        for status in link.statuses():
            if status.state == "crashed":
                cause = status.detail
            else:
                self._take(status)
        with self._news:
            self.link = None
        if self.running and not self._stopping.is_set():  # Making sure of its end can take a while.
            self.status = Status("starting")
        died, ending = now(), link.end()
        return cause or ending, died

    def _take(self, status: Status) -> None:
        if status.state != self.status.state:
            _LOG.info("%s: %s", self.plan.name, ", ".join(filter(None, (status.state, status.detail))))
        for note in status.notes:
            _LOG.info("%s: %s", self.plan.name, note)
        self._observe(self.plan.name, status)
        if status.lag is not None:
            self._analysed.append((time.monotonic(), status.lag))
        with self._news:
            self.status = replace(status, picture=None)
            if status.picture:
                self._picture = time.monotonic(), status.picture
                self._news.notify_all()
        if self.running:
            self._close_gap()

    def _open_gap(self, start: datetime, reason: str, notify: bool) -> None:
        self._gap = uuid.uuid4().hex, start, reason
        self._record_gap(True, self.plan.receivers_of("camera") if notify else [])

    def _close_gap(self) -> None:
        self._record_gap(False, [])
        self._gap = None

    def _record_gap(self, still_open: bool, receivers: list[str]) -> None:
        if self._gap:
            key, start, reason = self._gap
            values = {"camera": self.plan.name, "kind": "camera", "start": start, "end": now(), "reason": reason}
            self._clerk.do(partial(events.record, self._store, key, values | {"open": still_open}, receivers))
