"""Starting Ray on one machine, so that it talks to nothing but its own cluster."""

import os
import site
import sys
from typing import NoReturn

from sitewatch.core.errors import SettingsError
from sitewatch.system.machine import cache_home

SHORTEST_TOKEN = 16
MESSAGE_BYTES = 200_000_000
"""Ray would set aside a third of the memory, but no video passes through it."""


def require_token() -> None:
    """Whoever has the token can run code on every node."""
    if len(os.environ.get("RAY_AUTH_TOKEN", "")) < SHORTEST_TOKEN:
        raise SettingsError(
            f"set RAY_AUTH_TOKEN to one secret of {SHORTEST_TOKEN} characters or more, the same on every machine"
        )


def become_node(host: str | None, port: int, head: str | None, cores: int) -> NoReturn:
    """This process turns into Ray's, as the cluster's head unless another is named."""
    require_token()
    # With its statistics off, a head still asks the cloud providers' metadata servers where it runs, unless it finds
    # this file, and still reports that they are off, unless it has nowhere to report to.
    (home := cache_home() / "sitewatch/node").mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    moved = {"HOME": str(home), "XDG_CACHE_HOME": str(cache_home()), "PYTHONUSERBASE": site.getuserbase()}
    role = [f"--address={head}"] if head else ["--head", f"--port={port}", "--include-dashboard=false"]
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--log-style=record", *role]
    command += [f"--num-cpus={cores}", f"--object-store-memory={MESSAGE_BYTES}"]
    if host or not head:  # Otherwise Ray takes the address from which it reaches the head.
        command.append(f"--node-ip-address={host or '127.0.0.1'}")
    os.execve(sys.executable, command, os.environ | moved | {"RAY_USAGE_STATS_REPORT_URL": "none:"})
