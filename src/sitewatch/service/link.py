"""The service's line to one camera's worker, from the worker's start to its end."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from sitewatch.service.plan import Order, Plan, Status
from sitewatch.service.worker import HUNG_SECONDS, work


class Link(Protocol):
    pid: int | None
    node: str | None
    """None for this machine."""

    def send(self, order: Order) -> None: ...

    def statuses(self) -> Iterator[Status]:
        """Until the worker ends, hangs or is lost."""

    def end(self) -> str:
        """Make sure that it writes nothing more, and say why it ended."""


Launch = Callable[[Plan], Link]


class ProcessLink:
    def __init__(self, plan: Plan) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process, self._hung = context.Process(target=work, args=[plan, theirs]), False
        with theirs:
            self._process.start()
        self.pid = self._process.pid
        self.node: str | None = None

    def send(self, order: Order) -> None:
        with suppress(OSError):
            self._pipe.send(order)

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
