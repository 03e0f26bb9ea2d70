"""The service's handle on one camera's worker, from the worker's start to its end."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from sitewatch.service.messages import Command, Status, WorkerConfig
from sitewatch.service.worker import HUNG_SECONDS, work


class WorkerHandle(Protocol):
    pid: int | None
    node: str | None
    """None for this machine."""

    def send(self, command: Command) -> None: ...

    def statuses(self) -> Iterator[Status]:
        """Yields the worker's statuses until it ends, hangs or is lost."""

    def end(self) -> str:
        """Makes sure that it writes nothing more, and says why it ended."""


Launch = Callable[[WorkerConfig], WorkerHandle]


class ProcessHandle:
    def __init__(self, config: WorkerConfig) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=work, args=[config, theirs])
        self._hung = False
        with theirs:
            self._process.start()
        self.pid = self._process.pid
        self.node: str | None = None

    def send(self, command: Command) -> None:
        with suppress(OSError):
            self._pipe.send(command)

    def statuses(self) -> Iterator[Status]:
        with suppress(EOFError, OSError):
            while self._pipe.poll(HUNG_SECONDS):
                yield self._pipe.recv()
            self._hung = True

    def end(self) -> str:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        return "its worker hung" if self._hung else f"its worker ended with status {self._process.exitcode}"
