"""The process that watches one camera."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection

import numpy as np

from sitewatch.core.errors import SitewatchError
from sitewatch.core.event import Event
from sitewatch.core.frame import Frame
from sitewatch.draw.overlay import Overlay, jpeg
from sitewatch.pipeline.analysis import Analysis, Result
from sitewatch.pipeline.job import Job, use_threads
from sitewatch.pipeline.pace import ANALYSIS_SECONDS
from sitewatch.rules.camera import Camera
from sitewatch.rules.engine import patience_of
from sitewatch.service.plan import Order, Plan, Status
from sitewatch.service.recorder import Recorder
from sitewatch.store.database import Store
from sitewatch.video.condition import Condition
from sitewatch.video.feed import Feed
from sitewatch.video.masks import masked

SILENT_SECONDS = 3.0
SHOWING_SECONDS = 3.0
"""Live pictures are drawn only for this long after someone asks for one."""
LONGEST_LEAD = 300.0
"""The most seconds that are kept in memory for an event that has begun and is not yet raised."""
LATE = 0.5
"""The share of the time between frames by which one may be late and still be searched for people."""
LONGEST_HURRY = 0.7
"""Seconds without the detector. With longer gaps, the rules would take someone for gone."""
FINISH_SECONDS = 10.0
HUNG_SECONDS = 120.0
"""A worker that says nothing for this long is replaced."""


def work(plan: Plan, pipe: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # They reach the service too, which stops its workers in order.
        signal.signal(number, signal.SIG_IGN)
    orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, orders], daemon=True).start()
    with suppress(ConnectionError):
        watch(plan, orders, pipe.send)


def watch(plan: Plan, orders: queue.SimpleQueue[Order], tell: Callable[[Status], None]) -> None:
    use_threads(plan.threads)
    try:
        with closing(_Worker(plan)) as worker:
            while worker.obey(orders):
                tell(worker.step())
    except SitewatchError as error:
        tell(Status("crashed", str(error)))


def _listen(pipe: Connection, orders: queue.SimpleQueue[Order]) -> None:
    with suppress(EOFError, OSError):
        while True:
            orders.put(pipe.recv())
    os._exit(1)  # The service was killed. The next one picks up from what is on disk, so nothing more may be written.


class _Worker:
    def __init__(self, plan: Plan) -> None:
        job = Job.load(plan.job)
        job.warm_up()
        self._plan, self._camera, self._classes = plan, plan.camera, job.models.behaviours.classes
        self._analysis = Analysis(job, plan.camera, plan.name, every=ANALYSIS_SECONDS)  # While there is time for it.
        self._overlay, self._condition = Overlay(plan.camera.zones, self._classes), Condition()
        self._feed = Feed(plan.source, plan.camera.fps)
        store, thresholds = Store(plan.folder, plan.database), job.models.behaviours.thresholds
        self._recorder = Recorder(plan, store, job.hashes, thresholds, self._feed.utc, self._draw)
        self._time = self._shown_until = 0.0
        self._frame_time: float | None = None
        self._dropped, self._searched = 0, -np.inf

    def obey(self, orders: queue.SimpleQueue[Order]) -> bool:
        """Whether to go on."""
        while not orders.empty():
            order = orders.get()
            if isinstance(order, Camera):
                self._camera, self._overlay = order, Overlay(order.zones, self._classes)
                self._follow(self._analysis.follow(order))
            elif order == "show":
                self._shown_until = self._feed.now + SHOWING_SECONDS
            else:
                return False
        return True

    def step(self) -> Status:
        if frame := self._feed.take(timeout=0.5):
            return self._analyse(masked(frame, self._camera.masks.values()))
        problem = self._recorder.clerk.problem
        if not self._feed.fault and self._feed.now - (self._frame_time or 0) < SILENT_SECONDS:
            return Status("starting" if self._frame_time is None else "watching", problem=problem)
        cause, self._time = self._feed.fault or "it sends nothing", self._feed.now
        self._follow(self._analysis.wait(self._time, self._feed.utc(self._time), f"offline: {cause}"))
        return Status("offline", cause, problem=problem)

    def close(self) -> None:
        self._feed.close()
        self._follow(self._analysis.engine.finish())
        self._recorder.finish(FINISH_SECONDS)

    def _analyse(self, frame: Frame) -> Status:
        if frame.time <= self._time:  # It was held up while the camera was taken for offline, and time has moved on.
            return Status("offline", "its frames are late", problem=self._recorder.clerk.problem)
        self._time = self._frame_time = frame.time
        fault = self._condition.fault(frame, self._camera.masks.values())
        # To catch up, skipping the detector on a frame costs less than dropping the frame.
        late = self._feed.now - frame.time > LATE / self._camera.fps
        hurried = late and frame.time - self._searched < LONGEST_HURRY
        self._searched = self._searched if hurried else frame.time
        perception = self._analysis.perception
        percept = perception.search(perception.sense(frame), hurried)
        result = self._analysis.step(percept, self._feed.utc(frame.time), fault)
        self._overlay.follow(frame.time, result.people)
        lead = max(patience.seconds + patience.quiet for patience in map(patience_of, self._analysis.rules))
        self._recorder.film(result, min(lead, LONGEST_LEAD))
        self._follow(result.events)
        dropped, self._dropped = self._feed.dropped - self._dropped, self._feed.dropped
        return Status(
            "blind" if fault else "watching",
            fault or ("" if result.motion else "learning normal motion"),
            people=len(result.people),
            problem=self._recorder.clerk.problem,
            lag=self._feed.now - frame.time,
            hurried=hurried,
            dropped=dropped,
            notes=tuple(result.notes),
            picture=jpeg(self._draw(result, result.ongoing)) if self._feed.now < self._shown_until else None,
        )

    def _follow(self, ended: Sequence[Event]) -> None:
        self._recorder.follow(self._time, self._analysis.engine.ongoing, ended)

    def _draw(self, result: Result, events: Sequence[Event]) -> np.ndarray:
        frame = result.frame
        stamp = f"{self._feed.utc(frame.time).astimezone(self._plan.job.timezone):%Y-%m-%d %H:%M:%S %Z}"
        return self._overlay.draw(frame.image, frame.time, result.people, result.objects, result.motion, events, stamp)
