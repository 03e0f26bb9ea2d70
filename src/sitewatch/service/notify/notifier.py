"""Empties one receiver's queue. Each has its own threads, so one that is down delays no other."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta, tzinfo

from sitewatch.core.errors import StoreError
from sitewatch.events.service_kinds import ENDS
from sitewatch.evidence.late_masks import masked_jpeg, masks_missing_from
from sitewatch.service.messages import Alert
from sitewatch.service.notify.senders import DeliveryError, Message, Sender
from sitewatch.service.notify.wording import worded
from sitewatch.store import log, outbox
from sitewatch.store.database import Store
from sitewatch.store.evidence_files import EvidenceFiles
from sitewatch.store.public import PublicEvent, public_event, unstored_event
from sitewatch.store.schema import StoredEvent, now

POLL_SECONDS = 0.5
MAX_IN_FLIGHT = 4
"""This many messages are sent at once, so that one which is stuck delays no other."""
RETRY_SECONDS = (1, 3, 10, 30, 60, 300, 900, 3600, 4 * 3600, 8 * 3600, 24 * 3600)
"""The wait after each failure. A receiver may have taken a message that seemed to fail, so repeats are few."""
TEXT_ALONE_FROM = 2
"""After this many failures, it may be the picture that is refused, so the text is tried alone too."""
_LOG = logging.getLogger(__name__)


class Notifier:
    def __init__(
        self,
        name: str,
        queue: str,
        sender: Sender,
        store: Store,
        page: str | None,
        timezone: tzinfo,
        camera_title: Callable[[str], str] = str,
    ) -> None:
        """`page` is the review page's address, if that is one which this receiver's readers can reach."""
        self.name = name
        self.queue = queue
        self.failure: str | None = None
        """Why its latest message was not taken."""
        self._sender = sender
        self._store = store
        self._page = page
        self._timezone = timezone
        self._camera_title = camera_title
        self._tells_of_ends = queue.endswith(ENDS)
        self._in_flight: set[int] = set()
        self._direct = ThreadPoolExecutor(1)
        self._sent_directly: dict[str, Future[None]] = {}
        """By the event's key, so that it is not sent again when the database has taken it."""

    def run(self, stopping: threading.Event) -> None:
        with suppress(StoreError):
            outbox.hasten(self._store, self.queue)  # Its settings may have been put right.
        wait = 0.0
        while not stopping.wait(wait):
            wait = POLL_SECONDS / 10 if self._in_flight else POLL_SECONDS
            with suppress(StoreError):
                busy = list(self._in_flight)
                if len(busy) < MAX_IN_FLIGHT and (due := outbox.next_due(self._store, self.queue, busy)):
                    self._in_flight.add(due[0].id)
                    threading.Thread(target=self._attempt, args=[*due, stopping], daemon=True).start()
                    wait = 0
        self._direct.shutdown(wait=False, cancel_futures=True)

    def send_unstored(self, alert: Alert) -> None:
        """Tries once, with no picture or link. If that fails, it is sent as usual once it is stored."""
        message = self._message_of(unstored_event(alert.columns), None, None)
        with suppress(RuntimeError):  # The service is stopping.
            self._sent_directly[alert.key] = self._direct.submit(self._sender.send, message)

    def _attempt(self, event: StoredEvent, failures: int, stopping: threading.Event) -> None:
        failure = None
        try:
            direct = self._sent_directly.pop(event.key, None)
            if not direct or direct.exception():
                self._send(self._message(event), failures)
        except (DeliveryError, StoreError) as error:
            failure = str(error)
        except Exception as error:  # Its text may quote the receiver's URL.
            failure = f"sending failed with {type(error).__name__}"
        while not stopping.is_set() or not failure:
            try:
                self._settle(event, failures, failure)
                break
            except StoreError:  # Until its outcome is stored, it would be sent again.
                if stopping.wait(POLL_SECONDS):
                    break
        self._in_flight.discard(event.id)

    def _send(self, message: Message, failures: int) -> None:
        try:
            self._sender.send(message)
        except DeliveryError:
            if failures < TEXT_ALONE_FROM or not message.picture:
                raise
            self._sender.send(message.without_picture())

    def _settle(self, event: StoredEvent, earlier_failures: int, failure: str | None) -> None:
        store = self._store
        if not failure:
            outbox.remove(store, self.queue, event.id)
            if self.failure:
                outbox.hasten(store, self.queue)
        elif earlier_failures < len(RETRY_SECONDS):
            outbox.postpone(store, self.queue, event.id, now() + timedelta(seconds=RETRY_SECONDS[earlier_failures]))
        else:
            log.write(store, log.SERVICE, "undelivered", event, f"{self.name}: {failure}")
            outbox.remove(store, self.queue, event.id)
        if failure != self.failure:
            _LOG.warning("receiver %s: %s", self.name, failure or "it answers again")
        self.failure = failure

    def _message(self, event: StoredEvent) -> Message:
        picture = None
        if event.shot and event.peak and not self._tells_of_ends:
            masks = masks_missing_from(self._store, event.camera, event.peak)
            with suppress(OSError):
                picture = masked_jpeg(EvidenceFiles(self._store, event).picture.read_bytes(), masks)
        return self._message_of(public_event(event), self._page and f"{self._page}/events/{event.id}", picture)

    def _message_of(self, event: PublicEvent, link: str | None, picture: bytes | None) -> Message:
        camera_title = self._camera_title(event.camera)
        title, text = worded(event, camera_title, self._timezone, self._tells_of_ends)
        fields = event.model_dump(mode="json") | {"camera_title": camera_title}
        return Message("ends" if self._tells_of_ends else "events", title, text, link, fields, picture)
