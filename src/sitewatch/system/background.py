"""Slow work that a live camera's frame loop must not wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class BackgroundJob(Generic[T]):
    """Runs one job at a time. On a recording it runs each at once, so that results do not depend on the machine."""

    def __init__(self, live: bool = False) -> None:
        self._live = live
        self._future: Future[T] | None = None

    @property
    def idle(self) -> bool:
        """Whether the last job's result has been taken."""
        return self._future is None

    def start(self, job: Callable[[], T]) -> None:
        self._future = future = Future[T]()

        def run() -> None:
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

        if self._live:
            threading.Thread(target=run, daemon=True, name="background job").start()
        else:
            run()

    def take(self) -> T | None:
        """Gives a finished job's result once, or raises its error."""
        if not (self._future and self._future.done()):
            return None
        future, self._future = self._future, None
        return future.result()
