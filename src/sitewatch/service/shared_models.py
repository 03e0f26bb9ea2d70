"""Keeps this machine's model server running."""

import logging
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from sitewatch.inference.model_file import Backend
from sitewatch.inference.server import ModelServer, ServerAddress
from sitewatch.service.processes import end_process, listen, start_process
from sitewatch.system.machine import share_heap, usable_cores

SILENT_SECONDS = 30.0
"""A server that does not answer for this long is replaced."""
RESTART_SECONDS = 0.5
_LOG = logging.getLogger(__name__)


class SharedModels:
    def __init__(self, address: ServerAddress, backend: Backend | None) -> None:
        self._address = address
        self._backend = backend
        self._process: BaseProcess | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, daemon=True, name="model server")
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)
        if self._process:
            self._process.kill()
        self._address.remove_socket()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            with suppress(OSError, EOFError):
                self._process, pipe = start_process(_serve, self._address, self._backend)
                try:
                    while self._answers(pipe) and not self._stopping.wait(RESTART_SECONDS):
                        pass
                finally:
                    end_process(self._process, pipe)
            if not self._stopping.wait(RESTART_SECONDS):
                _LOG.warning("the model server ended or hung, and is being started again")

    def _answers(self, pipe: Connection) -> bool:
        pipe.send(True)
        return pipe.poll(SILENT_SECONDS) and pipe.recv()


def _serve(address: ServerAddress, backend: Backend | None, pipe: Connection) -> None:
    share_heap()
    ModelServer(address, usable_cores(), backend)
    listen(pipe, pipe.send)
