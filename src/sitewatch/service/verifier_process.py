"""A process with a verifier of its own, so that no camera's question ever waits behind its work."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

import psutil

from sitewatch.core.errors import SitewatchError
from sitewatch.inference.model_file import run_side_by_side
from sitewatch.service.processes import end_process, listen, start_process
from sitewatch.system.machine import share_heap, usable_cores

T = TypeVar("T")
LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)
"""Windows has classes of priority, where other systems have a niceness."""


class VerifierProcess:
    """It starts with its first job. Jobs must not use the database, since it may be held up while it has a lock."""

    def __init__(self, in_spare_time: bool) -> None:
        """With `in_spare_time` it has the system's lowest priority."""
        self._in_spare_time = in_spare_time
        self._running: tuple[BaseProcess, Connection] | None = None
        self._changing = threading.Lock()
        self._used_at = 0.0
        self._cancelled = False

    def run(self, job: Callable[..., T], *arguments: object) -> T:
        """Waits for the result. It is for one thread."""
        try:
            with self._changing:
                if self._cancelled:
                    raise EOFError
                self._running = self._running or start_process(_work, self._in_spare_time)
                pipe = self._running[1]
            pipe.send((job, arguments))
            failure, result = pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise SitewatchError("the verifier's process ended") from None
        self._used_at = time.monotonic()
        if failure:
            raise SitewatchError(failure)
        return result

    def close(self, unused_for: float = 0.0) -> None:
        """Ends the process, which gives its memory back. The next job starts another."""
        with self._changing:
            if self._running and time.monotonic() - self._used_at >= unused_for:
                end_process(*self._running)
                self._running = None

    def cancel(self) -> None:
        """Makes the running job fail, and all later ones. Any thread may call it."""
        with self._changing:
            self._cancelled = True
            if self._running:
                self._running[0].kill()


def _work(in_spare_time: bool, pipe: Connection) -> None:
    def answer(call: tuple[Callable[..., Any], tuple[object, ...]]) -> None:
        job, arguments = call
        reply: tuple[str | None, object]
        try:
            reply = None, job(*arguments)
        except Exception as error:
            reply = f"{type(error).__name__}: {error}", None
        pipe.send(reply)

    if in_spare_time:
        with suppress(psutil.Error):
            psutil.Process().nice(LOWEST_PRIORITY)
    share_heap()
    run_side_by_side(usable_cores())  # One call takes one thread, and what the model server compiled serves here too.
    listen(pipe, answer)
