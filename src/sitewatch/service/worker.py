"""The process that watches one camera: it feeds a pipeline from the capture, and hands the results to a recorder."""

import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from sitewatch.analysis.pipeline import CameraPipeline
from sitewatch.analysis.result import FrameResult
from sitewatch.core.errors import SitewatchError
from sitewatch.core.frame import Frame, Gap
from sitewatch.core.packets import Packet
from sitewatch.inference.model_file import ModelFile
from sitewatch.inference.pool import ModelPool, use_threads
from sitewatch.inference.server import ModelClient
from sitewatch.service.health import FrameCheck, SizeCheck, ViewCheck
from sitewatch.service.messages import Command, Degradation, Status, WorkerConfig
from sitewatch.service.processes import listen
from sitewatch.service.recorder import Recorder
from sitewatch.store.database import Store
from sitewatch.store.segments import file_stem
from sitewatch.video.capture import SILENT_SECONDS, Capture
from sitewatch.video.masks import masked

SHOWING_SECONDS = 3.0
"""Live pictures are drawn only for this long after someone asks for one."""
HUNG_SECONDS = 120.0
"""A worker that says nothing for this long is replaced."""
QUEUE_SECONDS = 0.6
"""Frames wait for the analysis for about this long, and are then dropped."""
LARGE_FRAMES = 45
"""How many of the large stream's latest frames are at hand, undecoded, for a crop."""
SAME_MOMENT = 0.3
LARGE_STREAM_PATIENCE = 15.0


def work(config: WorkerConfig, pipe: Connection) -> None:
    """Is the main function of a worker's process."""
    commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
    threading.Thread(target=listen, args=[pipe, commands.put], daemon=True).start()
    with suppress(ConnectionError):
        watch(config, commands, pipe.send)


def watch(config: WorkerConfig, commands: queue.SimpleQueue[Command], send: Callable[[Status], None]) -> None:
    use_threads(1)
    ModelFile.server = ModelClient(config.model_server)
    try:
        _Worker(config, commands).run(send)
    except SitewatchError as error:
        send(Status("crashed", str(error)))


class _Worker:
    def __init__(self, config: WorkerConfig, commands: queue.SimpleQueue[Command]) -> None:
        self._config = config
        self._commands = commands
        camera = config.camera
        learned = config.folder / "motion" / f"{file_stem(camera.id)}.motion"
        self._pipeline = CameraPipeline(camera, ModelPool(config.models), camera.id, motion_kept_in=learned, live=True)
        self._pipeline.warm_up()
        self._recorder = Recorder(config, Store(config.folder, config.database), self._pipeline.models.hashes)
        small = config.detect_source
        depth = max(2, round(QUEUE_SECONDS * camera.fps))
        self._capture = Capture(small or config.source, camera.fps, depth, keeps_packets=not small)
        self._large: Capture | None = None
        if small:
            self._large = Capture(config.source, depth=LARGE_FRAMES, keeps_packets=True, beside=self._capture)
        self._large_seen_at = 0.0
        self._view = ViewCheck(config.folder / "views", camera)
        self._frames = FrameCheck()
        self._sizes = SizeCheck()
        self._showing_until = 0.0
        self._reported_drops = 0
        self._stopping = False

    def run(self, send: Callable[[Status], None]) -> None:
        with ExitStack() as parts:
            parts.callback(self._recorder.close)
            for capture in filter(None, (self._capture, self._large)):
                parts.callback(capture.close)
            for result in self._pipeline.run(self._items()):
                if not result.scene.wall_clock:  # It was stopped before its first frame or gap.
                    return
                result = self._under_latest_masks(result)
                with self._pipeline.stopwatch("evidence"):
                    self._recorder.add(result, self._config, self._own_packets())
                if result.new_frame or result.analysed:
                    send(self._status(result))

    def _items(self) -> Iterator[Frame | Gap]:
        """Gives the capture's frames and gaps, and before each carries out the commands that have come."""
        for item in self._capture.items(threading.Event()):
            self._carry_out_commands()
            if self._stopping:
                return
            if isinstance(item, Gap):
                self._large_seen_at = max(self._large_seen_at, item.time - SILENT_SECONDS)
            elif self._large and (detail := self._large.nearest(item.time, SAME_MOMENT)):
                self._large_seen_at = item.time
                item = replace(item, detail=detail)
            yield item

    def _under_latest_masks(self, result: FrameResult) -> FrameResult:
        """A mask that was drawn while a frame was being analysed must cover that frame too, before any is stored."""
        before = self._config.camera.masks
        self._carry_out_commands()
        if (masks := self._config.camera.masks) == before or not result.frame:
            return result
        return replace(result, frame=masked(result.frame, masks.values()), flow=None)

    def _carry_out_commands(self) -> None:
        while not self._commands.empty():
            command = self._commands.get()
            if isinstance(command, WorkerConfig):
                self._reconfigure(command)
            elif command == "show":
                self._showing_until = self._capture.now + SHOWING_SECONDS
            elif command == "accept the view":
                self._view.accept()
            else:
                self._stopping = True

    def _reconfigure(self, config: WorkerConfig) -> None:
        if config.camera.masks != self._config.camera.masks:
            self._view = ViewCheck(config.folder / "views", config.camera)
        self._config = config
        self._pipeline.reconfigure(config.camera)

    def _own_packets(self) -> list[Packet] | None:
        """While the large stream is lost there are none, so that the evidence is made from the small one."""
        if not self._large:
            return self._capture.take_packets()
        packets = self._large.take_packets()
        if packets is None and not self._large_seen_at and self._capture.now < LARGE_STREAM_PATIENCE:
            return []  # It has not begun yet.
        return packets if packets or self._capture.now - self._large_seen_at < SILENT_SECONDS else None

    def _degradations(self, result: FrameResult, dropped: int) -> tuple[Degradation, ...]:
        self._view.add(result)
        self._frames.add(result, dropped)
        self._sizes.add(result, self._config.camera)
        found = [check.degradation for check in (self._view, self._frames, self._sizes)]
        if self._large and result.scene.time - self._large_seen_at > LARGE_STREAM_PATIENCE:
            cause = f"its large stream is lost: {self._large.fault or 'it sends nothing'}"
            found.append(Degradation("large stream", cause, "Check its source. Until then, the small stream serves"))
        return tuple(filter(None, found))

    def _status(self, result: FrameResult) -> Status:
        dropped = self._capture.dropped - self._reported_drops
        self._reported_drops += dropped
        fault = result.fault.reason if result.fault else ""
        status = Status(
            "offline" if fault else "starting",
            fault.removeprefix("offline: ") or "waiting for a keyframe",
            problem=self._recorder.problem,
            dropped=dropped,
            degraded=self._degradations(result, dropped),
            active=frozenset(event.rule_id for event in result.ongoing),
            stage_seconds=dict(self._pipeline.stopwatch.seconds),
            notes=tuple(result.notes),
            unstored=self._recorder.take_overdue(),
        )
        if not result.new_frame:
            return status
        showing = self._capture.now < self._showing_until
        return replace(
            status,
            state="blind" if fault else "watching",
            detail=fault or ("learning normal motion" if result.learning_motion else ""),
            people=len(result.scene.tracks),
            lag=self._capture.now - result.scene.time if result.analysed else None,
            shed=result.shed,
            placement=self._sizes.placement() if showing else (),
            picture=self._recorder.marked(result, result.ongoing) if showing else None,
        )
