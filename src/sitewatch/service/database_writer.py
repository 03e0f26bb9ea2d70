"""A thread that does the writing, so that a slow or absent database holds up no camera."""

import logging
import queue
import threading
import time
from collections.abc import Callable

from sitewatch.core.errors import StoreError

RETRY_SECONDS = 2.0
MOST_JOBS = 2000
_LOG = logging.getLogger(__name__)


class DatabaseWriter:
    """Jobs run in order. One that meets a `StoreError` is run again until it passes, so each must be repeatable."""

    def __init__(self) -> None:
        self.problem: str | None = None
        """Why the jobs are not getting through, while they are not."""
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run, daemon=True, name="database writer")
        self._thread.start()

    @property
    def backlog(self) -> int:
        return self._jobs.qsize()

    def submit(self, job: Callable[[], object]) -> None:
        if self.backlog < MOST_JOBS:
            self._jobs.put(job)
        else:
            _LOG.error("a record was lost, since %d are already waiting: %s", MOST_JOBS, self.problem)

    def finish(self, timeout: float) -> None:
        self._jobs.put(None)
        self._thread.join(timeout)

    def _run(self) -> None:
        while job := self._jobs.get():
            while not self._done(job):
                time.sleep(RETRY_SECONDS)

    def _done(self, job: Callable[[], object]) -> bool:
        try:
            job()
        except StoreError as error:
            self.problem = str(error)
            return False
        except OSError as error:
            self.problem = f"evidence cannot be written: {error.strerror}"
        except Exception:
            _LOG.exception("a record could not be written")
        else:
            self.problem = None
        return True
