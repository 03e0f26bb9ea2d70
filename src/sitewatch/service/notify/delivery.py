"""All that runs for one receiver: its queues, its weekly report and, on MQTT, the cameras' states."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from urllib.parse import urlsplit

from sitewatch.config.site_file import Receiver
from sitewatch.core.errors import StoreError
from sitewatch.service.notify.notifier import Notifier
from sitewatch.service.notify.presence import CameraState, Presence
from sitewatch.service.notify.senders import DeliveryError, Message, is_mqtt, sender_for
from sitewatch.service.report import WeeklyReport, week_of
from sitewatch.store import log
from sitewatch.store.database import Store
from sitewatch.store.public import unstored_event
from sitewatch.store.schema import now

REPORT_HOUR = 8
"""Last week's report goes out from this hour on Monday."""
REPORT_RETRY_SECONDS = 600.0


@dataclass(frozen=True)
class Surroundings:
    """What a delivery needs of the service."""

    store: Store
    page: str
    page_is_public: bool
    """Whether the site file gave the page's address."""
    timezone: tzinfo
    camera_title: Callable[[str], str]
    camera_states: Callable[[], Sequence[CameraState]]
    arm: Callable[[str, bool, str], None]
    """Takes a camera, whether it is to be armed, and who asks."""


class Delivery:
    def __init__(self, name: str, receiver: Receiver, around: Surroundings) -> None:
        """It raises `SettingsError` if the receiver's URL is wrong."""
        self.name = name
        self.receiver = receiver
        self._around = around
        self._sender = sender = sender_for(receiver.url)
        # A link to this machine's loopback address works for nobody elsewhere.
        reachable = around.page_is_public or not _is_loopback(urlsplit(around.page).hostname)
        self._page = around.page if reachable or _is_loopback(sender.host) else None
        self.notifiers = [
            Notifier(name, queue, sender, around.store, self._page, around.timezone, around.camera_title)
            for queue in [receiver.queue, receiver.ends_queue][: 1 + receiver.ends]
        ]
        self._report_failure: str | None = None
        self._stopping = threading.Event()
        self._presence: threading.Thread | None = None

    @property
    def failure(self) -> str | None:
        return next((each.failure for each in self.notifiers if each.failure), self._report_failure)

    def start(self) -> None:
        for job in [*(each.run for each in self.notifiers), *[self._send_reports] * self.receiver.report]:
            threading.Thread(target=job, args=[self._stopping], daemon=True).start()
        if is_mqtt(self.receiver.url):
            around = self._around
            who = f"Receiver {self.name}"
            presence = Presence(self.receiver, around.camera_states, lambda name, on: around.arm(name, on, who))
            self._presence = threading.Thread(target=presence.run, args=[self._stopping], daemon=True)
            self._presence.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._presence:  # Its farewell must not come after its successor's greeting.
            self._presence.join(2)

    def _send_reports(self, stopping: threading.Event) -> None:
        """The log says which reports have gone, so that a restart repeats none."""
        around = self._around
        wait = 0.0
        while not stopping.wait(wait):
            wait = REPORT_RETRY_SECONDS
            week = week_of((datetime.now(around.timezone) - timedelta(days=7, hours=REPORT_HOUR)).date())
            which = f"the week of {week} to {self.name}"
            with suppress(StoreError):
                if log.has(around.store, log.SERVICE, "report", which, timedelta(days=8)):
                    continue
                among = self.receiver.cameras or None
                report = WeeklyReport.of(around.store, week, around.timezone, around.camera_title, among)
                link = self._page and f"{self._page}/report?week={week}"
                message = Message("reports", report.title, report.summary(), link, report.as_json(), table=report.csv())
                self._report_failure = try_sending(self.receiver, message)
                if not self._report_failure:
                    log.write(around.store, log.SERVICE, "report", detail=which)


def try_sending(receiver: Receiver, message: Message) -> str | None:
    """Says why the receiver did not take it, if it did not."""
    try:
        sender_for(receiver.url).send(message)
    except DeliveryError as error:
        return str(error)
    except (OSError, ValueError) as error:  # Its text may quote the receiver's URL.
        return f"sending failed with {type(error).__name__}"
    return None


def trial_message() -> Message:
    """It has the fields of an alert, so that a program can be tried on it. On MQTT it has a topic of its own."""
    reason = "This is a test. Nothing has happened"
    columns = {"camera": "", "kind": "test", "start": now(), "end": now(), "reason": reason, "open": False}
    fields = unstored_event(columns | {"severity": "low"}).model_dump(mode="json")
    return Message("tests", "Test alert from Sitewatch", f"{reason}.", fields=fields)


def _is_loopback(host: str | None) -> bool:
    return host is not None and (host.strip("[]") in ("localhost", "::1") or host.startswith("127."))
