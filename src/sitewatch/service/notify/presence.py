"""Keeps an MQTT broker told of the cameras' states, in the form that Home Assistant discovers."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTProtocolVersion

from sitewatch.config.site_file import Receiver
from sitewatch.core.errors import SitewatchError
from sitewatch.service.notify.senders import Broker

DISCOVERY_PREFIX = "homeassistant"
PUBLISH_SECONDS = 1.0
_VERSION = version("sitewatch")


@dataclass(frozen=True)
class CameraState:
    name: str
    title: str
    state: str
    people: int
    armed: bool
    rules: Mapping[str, tuple[str, str, bool]]
    """By id: a rule's kind, its name for people, and whether it has an event going on."""


def slug(name: str) -> str:
    """Gives a name as a topic may have it. One that had to change gets a hash, so that two do not become one."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


class Presence:
    """All that it publishes is retained, and is published again only when it changes."""

    def __init__(
        self, receiver: Receiver, states: Callable[[], Sequence[CameraState]], arm: Callable[[str, bool], None]
    ) -> None:
        self._receiver = receiver
        self._states = states
        self._arm = arm
        self._broker = broker = Broker(receiver.url)
        self._available = f"{broker.topic}/available"
        self._node = f"sitewatch_{slug(broker.topic)}"
        self._published: dict[str, str] = {}
        self._lock = threading.Lock()
        self._client = broker.client(MQTTProtocolVersion.MQTTv311, reconnects=True)
        self._client.will_set(self._available, "offline", qos=1, retain=True)
        self._client.reconnect_delay_set(1, 10)
        self._client.on_connect = self._connected
        self._client.on_message = self._heard

    def run(self, stopping: threading.Event) -> None:
        client = self._client
        client.connect_async(self._broker.host, self._broker.port, keepalive=20)
        client.loop_start()
        while not stopping.wait(PUBLISH_SECONDS):
            if client.is_connected():
                self._publish_changes()
        with suppress(RuntimeError, ValueError):
            client.publish(self._available, "offline", qos=1, retain=True).wait_for_publish(1)
        client.disconnect()

    def _connected(self, client: Client, *_: object) -> None:
        with self._lock:
            self._published.clear()
        # What is retained from an earlier run comes back, and is withdrawn if its camera or rule has gone.
        client.subscribe([(f"{DISCOVERY_PREFIX}/+/{self._node}/+/config", 0), (self._topic("+", "state"), 0)])
        if self._receiver.arming:
            client.subscribe(self._topic("+", "arm"), qos=1)

    def _heard(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if not message.topic.endswith("/arm"):
            if message.retain and message.payload:
                with self._lock:
                    self._published.setdefault(message.topic, "")
        elif not message.retain and message.payload in (b"ON", b"OFF"):  # A retained command would act at every start.
            for camera in self._cameras():
                if message.topic == self._topic(slug(camera.name), "arm"):
                    with suppress(SitewatchError):  # The switch then springs back.
                        self._arm(camera.name, message.payload == b"ON")

    def _publish_changes(self) -> None:
        wanted = {self._available: "online"}
        for camera in self._cameras():
            wanted |= {topic: json.dumps(payload) for topic, payload in self._payloads(camera)}
        with self._lock:
            before, self._published = self._published, wanted
        for topic, payload in (dict.fromkeys(before, "") | wanted).items():
            if not payload or payload != before.get(topic):
                self._client.publish(topic, payload, qos=1, retain=True)

    def _cameras(self) -> list[CameraState]:
        return [camera for camera in self._states() if self._receiver.covers(camera.name)]

    def _topic(self, camera: str, last: str) -> str:
        return f"{self._broker.topic}/cameras/{camera}/{last}"

    def _payloads(self, camera: CameraState) -> Iterator[tuple[str, dict[str, Any]]]:
        name = slug(camera.name)
        rules = {slug(key): rule for key, rule in camera.rules.items() if self._receiver.wants(camera.name, rule[0])}
        switch = {True: "ON", False: "OFF"}
        states = {"state": camera.state, "people": camera.people, "armed": switch[camera.armed]}
        yield self._topic(name, "state"), states | {"rules": {key: switch[on] for key, (_, _, on) in rules.items()}}

        entities: dict[str, tuple[str, str, str, dict[str, str]]] = {
            "state": ("sensor", "State", "value_json.state", {}),
            "people": ("sensor", "People", "value_json.people", {"state_class": "measurement"}),
        }
        for key, (_, title, _) in rules.items():
            entities[f"rule_{key}"] = "binary_sensor", title, f"value_json.rules['{key}']", {}
        if self._receiver.arming:
            entities["armed"] = "switch", "Armed", "value_json.armed", {"command_topic": self._topic(name, "arm")}
        device = {"identifiers": [f"{self._node}_{name}"], "name": camera.title, "manufacturer": "Sitewatch"}
        for key, (component, title, value, more) in entities.items() if self._receiver.discovery else ():
            config = {
                "name": title,
                "unique_id": f"{self._node}_{name}_{key}",
                "state_topic": self._topic(name, "state"),
                "value_template": f"{{{{ {value} }}}}",
                "availability_topic": self._available,
                "device": device,
                "origin": {"name": "Sitewatch", "sw_version": _VERSION},
            }
            yield f"{DISCOVERY_PREFIX}/{component}/{self._node}/{name}_{key}/config", config | more
