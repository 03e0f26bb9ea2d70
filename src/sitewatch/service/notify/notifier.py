"""Empties one receiver's queue. Each has a thread, so one that is down delays no other."""

import logging
import threading
from contextlib import suppress
from datetime import timedelta, tzinfo

from sitewatch.core.errors import StoreError
from sitewatch.service.notify.senders import Message, Sender
from sitewatch.store import outbox
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import public_event
from sitewatch.store.schema import StoredEvent, now

POLL_SECONDS = 0.5
FIRST_RETRY = 1.0
LONGEST_RETRY = 60.0
_LOG = logging.getLogger(__name__)


class Notifier:
    def __init__(self, name: str, sender: Sender, store: Store, page: str, timezone: tzinfo) -> None:
        self.name = name
        self.failing = False
        self._sender = sender
        self._store = store
        self._page = page
        self._timezone = timezone

    def run(self, stopping: threading.Event) -> None:
        wait = 0.0
        while not stopping.wait(wait):
            try:
                if not (event := outbox.next_due(self._store, self.name)):
                    wait = POLL_SECONDS
                elif self._sent(event):
                    outbox.delivered(self._store, self.name, event.id)
                    wait = 0
                else:
                    # To the back of the queue, in case it is this message that the receiver will not take.
                    wait = min(max(2 * wait, FIRST_RETRY), LONGEST_RETRY)
                    outbox.postpone(self._store, self.name, event.id, now() + timedelta(seconds=wait))
            except StoreError:
                wait = LONGEST_RETRY / 6

    def _sent(self, event: StoredEvent) -> bool:
        picture = None
        with suppress(OSError):
            picture = EvidenceFiles(self._store, event).picture.read_bytes() if event.shot else None
        title = " ".join(f"{event.camera or 'Sitewatch'}: {event.kind}".split())  # One line, since it becomes a header.
        text = f"{event.reason}, at {event.start.astimezone(self._timezone):%Y-%m-%d %H:%M:%S %Z}."
        text += " Its severity is high." * (event.severity == "high")
        message = Message(public_event(event), title, text, f"{self._page}/events/{event.id}", picture)
        sent = self._sender.send(message)
        if sent == self.failing:
            _LOG.warning(
                "receiver %s %s", self.name, "answers again" if sent else "does not take notifications; they wait"
            )
        self.failing = not sent
        return sent
