"""Ways of telling someone: anything that Apprise speaks, and MQTT."""

import json
import logging
import ssl
import time
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import unquote, urlsplit

import apprise
from apprise.attachment.memory import AttachMemory
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from sitewatch.core.errors import SettingsError
from sitewatch.store.public import PublicEvent

MQTT_SECONDS = 10.0


@dataclass(frozen=True)
class Message:
    event: PublicEvent
    title: str
    text: str
    link: str
    picture: bytes | None


class Sender(Protocol):
    def send(self, message: Message) -> bool:
        """Says whether the receiver took it."""


def sender_for(url: str) -> Sender:
    """Makes the sender for a URL. The URL holds secrets, so no error repeats it."""
    return _Mqtt(url) if url.lower().startswith(("mqtt://", "mqtts://")) else _Apprise(url)


class _Apprise:
    def __init__(self, url: str) -> None:
        logging.getLogger("apprise").disabled = True  # Its messages quote URLs.
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Sitewatch", app_url="", image_url_mask=""))
        if not self._apprise.add(url):
            raise SettingsError("not a URL that Apprise knows; a webhook is json://host/path, or jsons:// for HTTPS")

    def send(self, message: Message) -> bool:
        name = f"event-{message.event.id}.jpg"
        attachment = AttachMemory(message.picture, name, "image/jpeg") if message.picture else None
        return bool(
            self._apprise.notify(
                f"{message.text}\n{message.link}",
                message.title,
                apprise.NotifyType.WARNING,
                apprise.NotifyFormat.TEXT,
                attach=attachment,
            )
        )


class _Mqtt:
    """The event as JSON on TOPIC/events, after its picture on TOPIC/pictures/ID."""

    def __init__(self, url: str) -> None:
        try:
            self._url = urlsplit(url)
            self._secure = self._url.scheme == "mqtts"
            self._topic = unquote(self._url.path).strip("/") or "sitewatch"
            self._host = self._url.hostname or ""
            self._port = self._url.port or (8883 if self._secure else 1883)
            if not self._host or {"+", "#"} & set(self._topic) or "#" in url:
                raise ValueError
        except ValueError:
            raise SettingsError("an MQTT URL is mqtt://user:password@host:port/topic, with no + or # in it") from None

    def send(self, message: Message) -> bool:
        client = Client(CallbackAPIVersion.VERSION2)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), unquote(self._url.password or ""))
        if self._secure:
            client.tls_set_context(ssl.create_default_context())
        event = message.event.model_dump(mode="json") | {"link": message.link}
        payloads = {f"pictures/{message.event.id}": message.picture, "events": json.dumps(event).encode()}
        try:
            client.connect(self._host, self._port)
            sent = [client.publish(f"{self._topic}/{name}", data, qos=1) for name, data in payloads.items() if data]
            deadline = time.monotonic() + MQTT_SECONDS
            while not all(each.is_published() for each in sent):
                if client.loop(timeout=0.5) != MQTTErrorCode.MQTT_ERR_SUCCESS or time.monotonic() > deadline:
                    return False
        except (OSError, RuntimeError, ValueError):
            return False
        finally:
            client.disconnect()
        return True
