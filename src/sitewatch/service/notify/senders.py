"""Ways of telling someone: anything that Apprise speaks, and MQTT."""

import json
import logging
import re
import ssl
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol
from urllib.parse import unquote, urlsplit

import apprise
from apprise.plugins.custom_json import NotifyJSON
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from sitewatch.core.errors import SettingsError

ANSWER_SECONDS = 30.0


class DeliveryError(Exception):
    """The receiver did not take a message. The text says why, and holds no secret."""


@dataclass(frozen=True)
class Message:
    topic: Literal["events", "ends", "tests", "reports"]
    title: str
    text: str
    link: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    """What it tells of, for programs: an event as the API gives it, or a report."""
    picture: bytes | None = None
    table: bytes | None = None
    """A CSV file."""

    def without_picture(self) -> "Message":
        return replace(self, picture=None)


class Sender(Protocol):
    host: str

    def send(self, message: Message) -> None:
        """Returns only if the receiver took it. It may be called from several threads at once."""


def sender_for(url: str) -> Sender:
    """Makes the sender for a URL. The URL holds secrets, so no error repeats it."""
    return _Mqtt(url) if is_mqtt(url) else _Apprise(url)


def is_mqtt(url: str) -> bool:
    return url.lower().startswith(("mqtt://", "mqtts://"))


class _Apprise:
    def __init__(self, url: str) -> None:
        logger = logging.getLogger("apprise")  # Its messages may quote URLs, so they are never printed.
        logger.handlers = logger.handlers or [logging.NullHandler()]
        logger.propagate = False
        self._url = url
        self.host = self._connect()[0].host or ""

    def _connect(self) -> apprise.Apprise:
        # A redirect would turn the POST into a GET, whose success means nothing.
        asset = apprise.AppriseAsset(app_id="Sitewatch", app_url="", image_url_mask="", http_redirects=False)
        services = apprise.Apprise(asset=asset)
        if not services.add(self._url):
            raise SettingsError("not a URL that Apprise knows; a webhook is json://host/path, or jsons:// for HTTPS")
        for service in services if "rto=" not in self._url else ():
            service.socket_read_timeout = ANSWER_SECONDS
        return services

    def send(self, message: Message) -> None:
        services = self._connect()
        for service in services:
            if isinstance(service, NotifyJSON):
                about = {"topic": message.topic, "link": message.link}
                service.payload_extras |= about | {"report" if message.topic == "reports" else "event": message.fields}
        files = {f"event-{message.fields.get('id')}.jpg": message.picture, "report.csv": message.table}
        with tempfile.TemporaryDirectory() as folder:  # Several of Apprise's services can attach only a file.
            attached = {Path(folder, name): content for name, content in files.items() if content}
            for path, content in attached.items():
                path.write_bytes(content)
            result = services.notify(
                "\n".join(filter(None, (message.text, message.link))),
                message.title,
                apprise.NotifyType.WARNING if message.topic == "events" else apprise.NotifyType.INFO,
                apprise.NotifyFormat.TEXT,
                attach=list(map(str, attached)) or None,
            )
        if not result:
            causes = [entry.message for entry in result.logs()]
            raise DeliveryError(self._without_secrets(causes[0]).rstrip(".") if causes else "it was refused")

    def _without_secrets(self, text: str) -> str:
        after_scheme = self._url.partition("://")[2]
        words = {word for form in (after_scheme, unquote(after_scheme)) for word in re.split(r"[/:@?&=,\s]", form)}
        for word in sorted(words, key=len, reverse=True):
            text = text.replace(word, "***") if len(word) >= 4 else text
        return text


class Broker:
    """Where an MQTT URL leads."""

    def __init__(self, url: str) -> None:
        try:
            self._url = urlsplit(url)
            self._secure = self._url.scheme == "mqtts"
            self.topic = unquote(self._url.path).strip("/") or "sitewatch"
            self.host = self._url.hostname or ""
            self.port = self._url.port or (8883 if self._secure else 1883)
            if not self.host or {"+", "#"} & set(self.topic) or "#" in url:
                raise ValueError
        except ValueError:
            raise SettingsError("an MQTT URL is mqtt://user:password@host:port/topic, with no + or # in it") from None

    def client(self, protocol: MQTTProtocolVersion, reconnects: bool) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, protocol=protocol, reconnect_on_failure=reconnects)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), unquote(self._url.password or ""))
        if self._secure:
            client.tls_set_context(ssl.create_default_context())
        return client


class _Mqtt:
    """Publishes a message as JSON on its topic, such as TOPIC/events, after its picture on TOPIC/pictures/ID."""

    def __init__(self, url: str) -> None:
        self._broker = Broker(url)
        self.host = self._broker.host

    def send(self, message: Message) -> None:
        """Only MQTT 5 says when a broker denies a topic, so 3.1.1 is used only with one that refuses that."""
        fields = {**message.fields, "link": message.link, "title": message.title}
        payloads = {f"pictures/{fields.get('id')}": message.picture, message.topic: json.dumps(fields).encode()}
        published = {f"{self._broker.topic}/{name}": data for name, data in payloads.items() if data}
        try:
            refusal = self._publish(published, MQTTProtocolVersion.MQTTv5)
            if refusal == "Unsupported protocol version":
                refusal = self._publish(published, MQTTProtocolVersion.MQTTv311)
        except OSError as error:
            raise DeliveryError(f"the broker cannot be reached: {error.strerror or 'it does not answer'}") from None
        if refusal:
            raise DeliveryError(f"the broker refuses: {refusal}")

    def _publish(self, payloads: dict[str, bytes], protocol: MQTTProtocolVersion) -> str | None:
        """Publishes each once the one before is acknowledged, and gives the broker's reason if it refuses."""
        answers: list[ReasonCode] = []
        client = self._broker.client(protocol, reconnects=False)
        client.on_connect = client.on_publish = lambda _client, _data, _about, reason, _more: answers.append(reason)
        deadline = time.monotonic() + ANSWER_SECONDS

        def refusal() -> str | None:
            while not answers:
                if client.loop(timeout=0.5) != MQTTErrorCode.MQTT_ERR_SUCCESS and not answers:
                    return "it closed the connection"
                if time.monotonic() > deadline:
                    return "it does not answer"
            return str(answer) if (answer := answers.pop()).is_failure else None

        try:
            client.connect(self.host, self._broker.port)
            cause = refusal()
            for topic, data in payloads.items():
                if not cause:
                    client.publish(topic, data, qos=1)
                    cause = refusal()
            return cause
        finally:
            client.disconnect()
