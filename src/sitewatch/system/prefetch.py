"""Work that is done on a thread of its own, a little before it is needed."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class Prefetcher(Generic[T]):
    """Gives the items of an iterable, and then whatever error ended it. It ends early once `stop` is set."""

    def __init__(
        self,
        items: Iterable[T],
        depth: int,
        stop: threading.Event | None = None,
        heavy: Callable[[T], object] = lambda _: True,
    ) -> None:
        """At most `depth` of the `heavy` items wait."""
        self._queue: queue.SimpleQueue[T | Exception | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(depth)
        self._heavy = heavy
        self._stop = stop or threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._fill, args=[items], daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[T]:
        while not (self._stop.is_set() or self._closed.is_set()):
            with suppress(queue.Empty):
                item = self._queue.get(timeout=0.1)
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                if self._heavy(item):
                    self._room.release()
                yield item

    def close(self, timeout: float | None = None) -> None:
        self._closed.set()
        self._thread.join(timeout)

    def _fill(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                while self._heavy(item) and not (self._closed.is_set() or self._room.acquire(timeout=0.1)):
                    pass
                if self._closed.is_set():
                    return
                self._queue.put(item)
        except Exception as error:
            self._queue.put(error)
        else:
            self._queue.put(None)
