"""`sitewatch serve`"""

import gc
import logging
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitewatch import assets
from sitewatch.cli import options
from sitewatch.cli.terminal import plain, say, stop_on_signals
from sitewatch.core.errors import SettingsError, SitewatchError

if TYPE_CHECKING:
    from sitewatch.inference.model_file import Backend
    from sitewatch.service.handle import Launch

FIRST_ACCOUNT = "admin"


def serve(
    site: Annotated[Path | None, typer.Argument(help="The site file. With none, the demo clip is the camera.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8470,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="To listen on. By default only this machine.")
    ] = "127.0.0.1",
    data: options.DataFolder = options.DEFAULT_DATA,
    device: options.Device = "cpu",
    cluster: options.Cluster = None,
) -> None:
    """Watch live cameras, with evidence, alerts and a review page."""
    import uvicorn

    from sitewatch.config.site import Site, database_url
    from sitewatch.service.service import Service
    from sitewatch.store import accounts
    from sitewatch.store.database import Store
    from sitewatch.web import create_app

    settings = Site.load(site or assets.DEMO_SITE, store_folder=data)
    database = database_url(settings.path)
    backend = options.backend_on(device)
    if cluster and not database:
        raise SettingsError("--cluster needs a PostgreSQL database, named under 'database' in the site file")
    _log_to_terminal()
    with (
        _listening(host, port) as listener,
        closing(Store.open(data, database)) as store,
        _launching_on(cluster, store.folder, backend) if cluster else nullcontext() as launch,
    ):
        address = ip_address(listener.getsockname()[0])
        port = listener.getsockname()[1]
        name = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
        service = Service(settings, store, f"http://{name}:{port}", backend, launch)
        # The server passes a signal on when it has stopped, and the cameras must still be stopped after that.
        with stop_on_signals() as stop, service.running():
            if not accounts.names(store):
                accounts.add(store, FIRST_ACCOUNT, password := accounts.random_password(), "admin", must_change=True)
                say(f"Log in as {FIRST_ACCOUNT} with the password {password} and then choose your own")
            for camera in service.site.file.cameras.keys() - service.sources.keys():
                say(f"{camera} has no source, so it is not watched")
            if not address.is_loopback and not service.page.startswith("https"):
                say("Passwords and video will cross the network unencrypted. Put an HTTPS proxy in front.")
            say(f"The review page is at {service.page}")
            config = uvicorn.Config(
                create_app(service), lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=3
            )
            gc.freeze()  # Or the collector would now and then hold up a page while it walks through every library.
            if not stop.is_set():
                uvicorn.Server(config).run([listener])


@contextmanager
def _launching_on(cluster: str, folder: Path, backend: "Backend | None") -> "Iterator[Launch]":
    with options.needing_extra("cluster"):
        from sitewatch.service.cluster.cameras import Cluster
        from sitewatch.service.cluster.connection import connected, shared_folder
    with connected(cluster), shared_folder(folder) as shared:
        yield Cluster(shared, backend)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        # A port or an address may be not yet free at boot, so this is no SettingsError, after which nothing restarts.
        raise SitewatchError(f"cannot listen on {host} port {port}: {error.strerror}; see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms for an acknowledgement.
    return listener


class _PlainLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(super().formatMessage(record))


def _log_to_terminal() -> None:
    handler = logging.StreamHandler()
    logger = logging.getLogger("sitewatch")
    handler.setFormatter(_PlainLines("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(logging.INFO)
