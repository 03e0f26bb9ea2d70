"""The thread that does the service's chores, and notices when the store keeps failing."""

import logging
import threading
import uuid
from collections.abc import Callable, Mapping
from datetime import datetime

from sitewatch.core.errors import StoreError
from sitewatch.events.service_kinds import DISK
from sitewatch.service.recorder import UNSTORED_SECONDS
from sitewatch.store.schema import now

CHORE_SECONDS = 3.0
_LOG = logging.getLogger(__name__)


class Chores:
    def __init__(self, do_round: Callable[[], None], alert: Callable[[str, Mapping[str, object]], None]) -> None:
        """`alert` takes an event's key and columns, and must reach receivers without the store."""
        self.problem: str | None = None
        """Why the latest round failed, if it did."""
        self._do_round = do_round
        self._alert = alert
        self._failing_since: datetime | None = None
        self._alerted = False

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            problem = None
            try:
                self._do_round()
            except StoreError as error:
                problem = str(error)
            except Exception as error:  # Retention must outlive any one bad file, or the disk would fill.
                problem = f"housekeeping failed: {error}"
            if problem and problem != self.problem:
                _LOG.error(problem)
            self.problem = problem
            self._alert_if_lasting()
            stopping.wait(CHORE_SECONDS)

    def _alert_if_lasting(self) -> None:
        """Tells receivers once that the store keeps failing. The cause may name hosts, so it is left out."""
        if not self.problem:
            self._failing_since = None
            self._alerted = False
            return
        self._failing_since = since = self._failing_since or now()
        if not self._alerted and (now() - since).total_seconds() > UNSTORED_SECONDS:
            self._alerted = True
            reason = "The store cannot be written to, so the review page is not being kept up"
            columns = {"camera": "", "kind": DISK, "start": since, "end": now(), "reason": reason, "open": True}
            self._alert(uuid.uuid4().hex, columns)
