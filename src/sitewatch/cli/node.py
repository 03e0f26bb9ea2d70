"""`sitewatch node`"""

from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.system.machine import usable_cores


def node(
    join: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The cluster's head. Without it, this is the head.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="This machine's, as the others reach it. A head needs it to be joined."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The head's.")] = 6379,
    cores: Annotated[int | None, typer.Option(min=0, help="To lend to the cluster. By default all.")] = None,
) -> None:
    """Make this machine part of a cluster, for --cluster to use."""
    from sitewatch.service.cluster.node import become_node

    with options.needing_extra("cluster"):
        import ray  # noqa: F401
    become_node(host, port, join, usable_cores() if cores is None else cores)
