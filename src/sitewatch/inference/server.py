"""The model server, which runs the networks for all the cameras of a machine, and its client.

Each camera waits for one answer at a time, and calls are taken in order, so under overload all slow down alike. The
verifier has a queue of its own, so that it does not hold up the detectors.
"""

import os
import secrets
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path

import numpy as np

from sitewatch import assets
from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.inference.model_file import Backend, ModelFile, Network, NetworkName, run_side_by_side, use_device_of

HUNG_SECONDS = 60.0
"""A network that takes this long over one call has hung."""
PATIENCE_SECONDS = 60.0
"""How long a client tries to reach a server that is being started again."""


@dataclass(frozen=True)
class ServerAddress:
    name: str = field(default_factory=lambda: f"sitewatch-{secrets.token_hex(8)}")
    key: bytes = field(default_factory=secrets.token_bytes, repr=False)

    @property
    def socket(self) -> str:
        """It is known only on its own machine."""
        return rf"\\.\pipe\{self.name}" if sys.platform == "win32" else str(Path(tempfile.gettempdir(), self.name))

    def remove_socket(self) -> None:
        with suppress(OSError):
            Path(self.socket).unlink()


class ModelServer:
    """It answers on threads of its own, until its process ends."""

    def __init__(self, address: ServerAddress, cores: int, backend: Backend | None) -> None:
        run_side_by_side(cores)
        use_device_of(backend)
        self._backend = backend
        self._detectors = ThreadPoolExecutor(cores)
        self._verifier = ThreadPoolExecutor(max(1, cores // 2))
        self._networks: dict[NetworkName, Network] = {}
        self._compiling: dict[NetworkName, threading.Lock] = defaultdict(threading.Lock)
        self._running_since: dict[int, float] = {}
        address.remove_socket()
        self._listener = Listener(address.socket, backlog=64, authkey=address.key)
        for job in (self._accept, self._end_if_hung):
            threading.Thread(target=job, daemon=True).start()

    def _accept(self) -> None:
        while True:
            with suppress(AuthenticationError, EOFError, OSError):
                threading.Thread(target=self._answer, args=[self._listener.accept()], daemon=True).start()

    def _answer(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):
            while True:
                name, pixels = connection.recv()
                queue = self._verifier if name.path == assets.VERIFIER else self._detectors
                try:
                    network = self._network(name)
                    answer = None if pixels is None else queue.submit(self._run, network, pixels).result()
                except (SitewatchError, RuntimeError) as error:
                    connection.send(str(error).partition("\n")[0])
                else:
                    connection.send(answer)

    def _network(self, name: NetworkName) -> Network:
        with self._compiling[name]:
            if name not in self._networks:
                file = ModelFile(name.path, None if name.path == assets.VERIFIER else self._backend)
                if file.sha256 != name.sha256:
                    raise SettingsError(f"{name.path}: it was replaced while in use")
                self._networks[name] = file.compile(name.shape, name.part, name.exact)
            return self._networks[name]

    def _run(self, network: Network, pixels: np.ndarray) -> np.ndarray:
        self._running_since[threading.get_ident()] = time.monotonic()
        try:
            return network(pixels)
        finally:
            del self._running_since[threading.get_ident()]

    def _end_if_hung(self) -> None:
        while all(time.monotonic() - since < HUNG_SECONDS for since in self._running_since.copy().values()):
            time.sleep(1)
        os._exit(1)


class ModelClient:
    """Serves as `ModelFile.server`. A call that the server dies in is made again when it is back."""

    def __init__(self, address: ServerAddress) -> None:
        self._address = address
        self._idle: list[Connection] = []

    def __call__(self, name: NetworkName) -> Network:
        self._ask(name, None)  # So that a wrong model is refused now, and a right one is ready.
        return partial(self._ask, name)

    def _ask(self, name: NetworkName, pixels: np.ndarray | None) -> np.ndarray:
        failing_since = None
        while True:
            try:
                connection = self._connection()
                connection.send((name, pixels))
                answer = connection.recv()
                break
            except (EOFError, OSError):
                failing_since = failing_since or time.monotonic()
                if time.monotonic() - failing_since > PATIENCE_SECONDS:
                    raise SitewatchError("the model server does not answer") from None
                time.sleep(0.1)
        self._idle.append(connection)
        if isinstance(answer, str):
            raise SettingsError(answer)
        return answer

    def _connection(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return Client(self._address.socket, authkey=self._address.key)
