"""Notifications, against a real webhook, mail server and broker on loopback."""

import email
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC

import numpy as np
import pytest
from aiosmtpd.controller import Controller
from programs import Webhook, eventually, free_port, mosquitto
from records import add_event

from sitewatch.config.site import Site
from sitewatch.files.images import jpeg
from sitewatch.service.notify import notifier as notifying
from sitewatch.service.notify.senders import sender_for
from sitewatch.service.service import Service
from sitewatch.store import log, outbox
from sitewatch.store.database import Store

PICTURE = jpeg(np.full((32, 32, 3), 200, np.uint8))


@pytest.fixture
def store(tmp_path):
    with closing(Store.open(tmp_path / "data")) as opened:
        yield opened


@contextmanager
def notifying_to(url, store, monkeypatch, retries=(0.1,) * 4):
    monkeypatch.setattr(notifying, "RETRY_SECONDS", retries)
    notifier = notifying.Notifier("desk", "desk", sender_for(url), store, "http://watch.example", UTC)
    stop = threading.Event()
    (thread := threading.Thread(target=notifier.run, args=[stop])).start()
    try:
        yield notifier
    finally:
        stop.set()
        thread.join()


def alert(store):
    return add_event(store, receivers=["desk"], picture=PICTURE)


def test_mail_arrives_with_its_picture(store, monkeypatch):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content))
            return "250 OK"

    server = Controller(inbox := Inbox(), "127.0.0.1", free_port())
    server.start()
    try:
        alert(store)
        with notifying_to(
            f"mailto://127.0.0.1:{server.port}?from=a@site.example&to=b@site.example", store, monkeypatch
        ):
            eventually(lambda: not outbox.waiting(store))
    finally:
        server.stop()
    (mail,) = inbox
    assert PICTURE in [part.get_payload(decode=True) for part in mail.walk()]


def test_a_service_that_attaches_only_files_gets_the_picture(store, monkeypatch):
    with Webhook() as hook, notifying_to(hook.url.replace("json", "form"), store, monkeypatch):
        alert(store)
        eventually(lambda: not outbox.waiting(store))
    assert [PICTURE in body for body in hook.bodies] == [True]


def test_a_redirect_is_a_failure_whose_cause_is_given_and_whose_repeats_end(store, monkeypatch):
    with Webhook() as hook, notifying_to(hook.url, store, monkeypatch, retries=(0.1,)) as notifier:
        hook.answer = lambda _: 301
        event = alert(store)
        eventually(lambda: not outbox.waiting(store))
    (entry,) = log.latest(store, 9)
    assert (len(hook.bodies), entry.action, entry.event_id) == (2, "undelivered", event.id)
    assert ("301" in notifier.failure, "hunter2" in notifier.failure + entry.detail) == (True, False)


def test_if_the_picture_is_refused_the_text_goes_alone(store, monkeypatch):
    with Webhook() as hook, notifying_to(hook.url, store, monkeypatch):
        hook.answer = lambda body: 413 if b"base64" in body else 200
        alert(store)
        assert eventually(lambda: hook.taken)[0]["pictures"] == []


def test_a_slow_answer_is_waited_for_and_delays_no_other_message(store, monkeypatch):
    with Webhook() as hook, notifying_to(hook.url, store, monkeypatch):
        hook.answer = lambda body: time.sleep(4.5 * (b"events/1" in body)) or 200
        slow, quick = alert(store), alert(store)
        eventually(lambda: not outbox.waiting(store))
    assert [message["id"] for message in hook.taken] == [quick.id, slow.id]
    assert len(hook.bodies) == 2


def test_a_topic_that_the_broker_denies_is_a_failure(store, monkeypatch, tmp_path):
    port = free_port()
    with mosquitto(tmp_path, port, allowed="other/#"):
        alert(store)
        with notifying_to(f"mqtt://127.0.0.1:{port}/site", store, monkeypatch, retries=(60,)) as notifier:
            assert eventually(lambda: notifier.failure) == "the broker refuses: Not authorized"
    assert outbox.waiting(store) == {"desk": 1}


def test_what_waits_goes_only_to_the_receiver_that_it_was_for(store, tmp_path):
    def service(*urls):
        (tmp_path / "site.yaml").write_text(f"{{cameras: {{yard: {{}}}}, notify: {list(urls)}}}")
        return Service(Site.load(tmp_path / "site.yaml"), store, "http://127.0.0.1:8470")

    with Webhook() as first, Webhook() as second:
        queue = service(first.url, second.url).site.receivers()["receiver-1"].queue
        add_event(store, receivers=[queue], picture=PICTURE)
        with service(second.url, first.url).running():
            eventually(lambda: not outbox.waiting(store))
    assert (len(first.taken), second.taken) == (1, [])
