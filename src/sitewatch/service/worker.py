"""The process that watches one camera: it feeds a pipeline from the capture, and hands the results to a recorder."""

import hashlib
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.result import FrameResult
from sitewatch.config.camera import CameraConfig
from sitewatch.core.errors import SitewatchError
from sitewatch.core.frame import Frame, Gap
from sitewatch.inference.pool import ModelPool, use_threads
from sitewatch.service.messages import Command, Status, WorkerConfig
from sitewatch.service.recorder import Recorder
from sitewatch.store.database import Store
from sitewatch.video.capture import Capture

SHOWING_SECONDS = 3.0
"""Live pictures are drawn only for this long after someone asks for one."""
HUNG_SECONDS = 120.0
"""A worker that says nothing for this long is replaced."""


def work(config: WorkerConfig, pipe: Connection) -> None:
    """Is the main function of a worker's process."""
    for number in (signal.SIGINT, signal.SIGTERM):  # They reach the service too, which stops its workers in order.
        signal.signal(number, signal.SIG_IGN)
    commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, commands], daemon=True).start()
    with suppress(ConnectionError):
        watch(config, commands, pipe.send)


def watch(config: WorkerConfig, commands: queue.SimpleQueue[Command], send: Callable[[Status], None]) -> None:
    use_threads(config.threads)
    try:
        _Worker(config, commands).run(send)
    except SitewatchError as error:
        send(Status("crashed", str(error)))


def _listen(pipe: Connection, commands: queue.SimpleQueue[Command]) -> None:
    with suppress(EOFError, OSError):
        while True:
            commands.put(pipe.recv())
    os._exit(1)  # The service was killed. The next one picks up from what is on disk, so nothing more may be written.


class _Worker:
    def __init__(self, config: WorkerConfig, commands: queue.SimpleQueue[Command]) -> None:
        self._commands = commands
        camera = config.camera
        learned = config.folder / "motion" / f"{hashlib.sha256(camera.id.encode()).hexdigest()[:16]}.motion"
        self._pipeline = CameraPipeline(camera, ModelPool(config.models), camera.id, motion_kept_in=learned)
        self._pipeline.warm_up()
        self._recorder = Recorder(config, Store(config.folder, config.database), self._pipeline.models.hashes)
        self._capture = Capture(config.source, config.camera.fps)
        self._showing_until = 0.0
        self._reported_drops = 0

    def run(self, send: Callable[[Status], None]) -> None:
        with closing(self._recorder), closing(self._capture):
            for result in self._pipeline.run(self._items()):
                self._recorder.add(result, self._pipeline.camera)
                if result.new_frame or result.analysed:
                    send(replace(self._status(result), unstored=self._recorder.take_overdue()))

    def _items(self) -> Iterator[Frame | Gap]:
        """Gives the capture's frames and gaps, and before each carries out the commands that have come."""
        for item in self._capture.items(threading.Event()):
            while not self._commands.empty():
                command = self._commands.get()
                if isinstance(command, CameraConfig):
                    self._pipeline.reconfigure(command)
                elif command == "show":
                    self._showing_until = self._capture.now + SHOWING_SECONDS
                else:
                    return
            yield item

    def _status(self, result: FrameResult) -> Status:
        fault = result.fault.reason if result.fault else ""
        problem = self._recorder.problem
        notes = tuple(result.notes)
        if not (result.new_frame or fault):
            return Status("starting", "waiting for a keyframe", problem=problem, notes=notes)
        if not result.new_frame:
            return Status("offline", fault.removeprefix("offline: "), problem=problem, notes=notes)
        dropped = self._capture.dropped - self._reported_drops
        self._reported_drops += dropped
        showing = self._capture.now < self._showing_until
        return Status(
            "blind" if fault else "watching",
            fault or ("learning normal motion" if result.learning_motion else ""),
            people=len(result.scene.tracks),
            problem=problem,
            lag=self._capture.now - result.scene.time if result.analysed else None,
            shed=result.shed,
            dropped=dropped,
            notes=notes,
            picture=self._recorder.marked(result, self._pipeline.camera, result.ongoing) if showing else None,
        )
