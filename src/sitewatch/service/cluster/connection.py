"""Being a cluster's client, and checking that its nodes see the same files."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from sitewatch.core.errors import SettingsError, SitewatchError
from sitewatch.inference.model_file import Backend
from sitewatch.service.cluster.node import require_token

ANSWER_SECONDS = 5
GPU_SHARE = 1 / 16


@contextmanager
def connected(address: str) -> Iterator[None]:
    require_token()
    try:
        head = urlsplit(f"//{address}")
        if not head.hostname or not head.port or head.path:
            raise ValueError
        socket.create_connection((head.hostname, head.port), ANSWER_SECONDS).close()  # Ray would try for minutes.
    except ValueError:
        raise SettingsError(f"--cluster takes the head's HOST:PORT, not {address}") from None
    except OSError as error:
        raise SitewatchError(f"no cluster answers at {address}: {error.strerror or error}") from None
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise SettingsError(f"the cluster at {address} cannot be used: {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


def needs(cores: float, backend: Backend | None) -> dict[str, Any]:
    """Gives Ray's options for one piece of work."""
    return {"num_cpus": cores, "num_gpus": GPU_SHARE if callable(backend) else 0, "scheduling_strategy": "SPREAD"}


@dataclass(frozen=True)
class SharedFolder:
    """A folder that every node must see. The client proves that with a file which it has made there."""

    path: Path
    working_folder: Path

    def enter(self) -> None:
        """Makes paths on a node mean what they mean to the client."""
        if not self.path.exists():
            raise SettingsError(f"{socket.gethostname()} does not share {self.path.parent}; mount it there too")
        with suppress(OSError):
            os.chdir(self.working_folder)


@contextmanager
def shared_folder(folder: Path) -> Iterator[SharedFolder]:
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".cluster-") as file:
        yield SharedFolder(Path(file.name).absolute(), Path.cwd())
