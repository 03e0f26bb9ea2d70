"""A camera's worker as a Ray actor, on whichever node has room.

An actor that has not heard from the service for a lease ends itself, and the service waits out that lease before it
starts another. So a camera is never watched twice, even by a node that is cut off and still running.
"""

import math
import os
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sitewatch.core.errors import SettingsError
from sitewatch.inference.model_file import Backend
from sitewatch.inference.server import ModelServer, ServerAddress
from sitewatch.service.cluster.connection import SharedFolder, needs
from sitewatch.service.messages import Command, Status, WorkerConfig
from sitewatch.service.worker import HUNG_SECONDS, watch

CAMERA_CORES = 0.25
"""The least that a camera needs. Ray spreads cameras evenly, and puts no more on a node than this allows."""
EXCHANGE_SECONDS = 0.5
LEASE_SECONDS = 10.0
PLACING_SECONDS = 60.0
T = TypeVar("T")


class _Actor:
    def __init__(self, config: WorkerConfig, shared: SharedFolder) -> None:
        self._config = config
        self._shared = shared
        self._heard = time.monotonic()
        self._commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._statuses: queue.SimpleQueue[Status] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    def place(self) -> tuple[str, int, str]:
        """Gives its node's name, its process, and its node's id."""
        node_id = ray.get_runtime_context().get_node_id()
        return f"{socket.gethostname()} ({ray.util.get_node_ip_address()})", os.getpid(), node_id

    def exchange(self, commands: list[Command]) -> tuple[list[Status], bool]:
        """Gives what has happened since the last exchange, and whether more will. The first one starts the watching."""
        self._heard = time.monotonic()
        for command in commands:
            self._commands.put(command)
        if not self._thread:
            self._thread = threading.Thread(target=self._watch, daemon=True)
            self._thread.start()
            threading.Thread(target=self._keep_to_lease, daemon=True).start()
        alive = self._thread.is_alive()
        return _drained(self._statuses), alive

    def _watch(self) -> None:
        try:
            self._shared.enter()
        except SettingsError as error:
            self._statuses.put(Status("crashed", str(error)))
        else:
            server = _server_on(ray.get_runtime_context().get_node_id(), self._config.model_server)
            watch(replace(self._config, model_server=server), self._commands, self._statuses.put)

    def _keep_to_lease(self) -> None:
        while (left := self._heard + LEASE_SECONDS - time.monotonic()) > 0:
            time.sleep(left)
        os._exit(1)


def _server_on(node_id: str, address: ServerAddress) -> ServerAddress:
    """Two nodes may be on one machine."""
    return replace(address, name=f"{address.name}-{node_id[:8]}")


class Cluster:
    """Launches cameras' workers, and one model server on each node that has any. Ray restarts a server that ends."""

    def __init__(self, shared: SharedFolder, backend: Backend | None) -> None:
        self.shared = shared
        self.backend = backend
        self._servers: dict[str, object] = {}
        self._lock = threading.Lock()

    def __call__(self, config: WorkerConfig) -> "ActorHandle":
        return ActorHandle(self, config)

    def require_server(self, node_id: str, address: ServerAddress) -> None:
        with self._lock:
            if node_id not in self._servers:
                cores = next(node["Resources"]["CPU"] for node in ray.nodes() if node["NodeID"] == node_id)
                there = NodeAffinitySchedulingStrategy(node_id, soft=False)
                options = needs(0, self.backend) | {"scheduling_strategy": there, "max_restarts": -1}
                server = ray.remote(ModelServer).options(**options)
                self._servers[node_id] = server.remote(_server_on(node_id, address), math.ceil(cores), self.backend)


class ActorHandle:
    def __init__(self, cluster: Cluster, config: WorkerConfig) -> None:
        self._cluster = cluster
        self._model_server = config.model_server
        self.pid: int | None = None
        self.node: str | None = None
        self._actor = ray.remote(_Actor).options(**needs(CAMERA_CORES, cluster.backend)).remote(config, cluster.shared)
        self._commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._cause = "its worker ended"
        self._leased_until = 0.0

    def send(self, command: Command) -> None:
        self._commands.put(command)
        if command == "stop":
            self._stopping.set()

    def statuses(self) -> Iterator[Status]:
        try:
            if self._placed():
                yield from self._exchanged()
        except ray.exceptions.RayError:
            self._cause = f"its worker on {self.node or 'a node'} was lost"

    def end(self) -> str:
        with suppress(ray.exceptions.RayError):
            ray.kill(self._actor)
        self._stopping.wait(self._leased_until - time.monotonic())
        return self._cause

    def _placed(self) -> bool:
        place = self._actor.place.remote()
        deadline = time.monotonic() + PLACING_SECONDS
        while not ray.wait([place], timeout=EXCHANGE_SECONDS)[0]:
            if self._stopping.is_set() or time.monotonic() > deadline:
                self._cause = "no node has room for it"
                return False
        self.node, self.pid, node_id = ray.get(place)
        self._cluster.require_server(node_id, self._model_server)
        return True

    def _exchanged(self) -> Iterator[Status]:
        alive = True
        heard = time.monotonic()
        while alive:
            self._leased_until = time.monotonic() + LEASE_SECONDS + 2 * EXCHANGE_SECONDS
            statuses, alive = ray.get(self._actor.exchange.remote(_drained(self._commands)), timeout=LEASE_SECONDS)
            yield from statuses
            if statuses:
                heard = time.monotonic()
            elif time.monotonic() - heard > HUNG_SECONDS:
                self._cause = "its worker hung"
                return
            time.sleep(EXCHANGE_SECONDS)
        self._leased_until = 0.0


def _drained(waiting: queue.SimpleQueue[T]) -> list[T]:
    return [waiting.get() for _ in range(waiting.qsize())]
