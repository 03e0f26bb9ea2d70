"""The service's handle on one camera's worker, from the worker's start to its end."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from sitewatch.service.messages import Command, Status, WorkerConfig
from sitewatch.service.processes import end_process, start_process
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
        self._process, self._pipe = start_process(work, config)
        self._hung = False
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
        end_process(self._process, self._pipe)
        return "its worker hung" if self._hung else f"its worker ended with status {self._process.exitcode}"
