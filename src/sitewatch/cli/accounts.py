"""`sitewatch account`"""

from enum import StrEnum
from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import say

app = typer.Typer(no_args_is_help=True, help="Accounts of the review page, and their API tokens.")
Name = Annotated[str, typer.Argument(help="Letter case does not matter.")]
Cameras = Annotated[
    list[str] | None, typer.Option("--camera", metavar="NAME", help="It may see only these cameras. Repeat it.")
]


class Role(StrEnum):
    viewer = "viewer"
    reviewer = "reviewer"
    admin = "admin"
    metrics = "metrics"


@app.command()
def add(
    name: Name,
    role: Annotated[Role, typer.Option(help="What it may do. 'metrics' is for Prometheus.")] = Role.reviewer,
    cameras: Cameras = None,
    data: options.DataFolder = options.DEFAULT_DATA,
    site: options.StoreSite = None,
) -> None:
    """Make an account, and print its random password."""
    from sitewatch.store import account_changes, log

    with options.open_store(data, site) as store:
        say(account_changes.add(store, log.TERMINAL, name, role.value, cameras or None))


@app.command("role")
def set_role(
    name: Name,
    role: Role,
    cameras: Cameras = None,
    data: options.DataFolder = options.DEFAULT_DATA,
    site: options.StoreSite = None,
) -> None:
    """Change what an account may do, and which cameras it may see."""
    from sitewatch.store import account_changes, log

    with options.open_store(data, site) as store:
        account_changes.set_rights(store, log.TERMINAL, name, role.value, cameras or None)


@app.command()
def password(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Print a new random password for an account. Its logins and its token stop working."""
    from sitewatch.store import account_changes, log

    with options.open_store(data, site) as store:
        say(account_changes.reset_password(store, log.TERMINAL, name))


@app.command()
def token(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Print a new API token for an account. Its earlier one stops working."""
    from sitewatch.store import account_changes, log

    with options.open_store(data, site) as store:
        say(account_changes.issue_token(store, log.TERMINAL, name))


@app.command()
def remove(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Remove an account. The log keeps its name."""
    from sitewatch.store import account_changes, log

    with options.open_store(data, site) as store:
        account_changes.remove(store, log.TERMINAL, name)


@app.command("list")
def list_names(data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Print the accounts' names."""
    from sitewatch.store import accounts

    with options.open_store(data, site) as store:
        for name in accounts.names(store):
            say(name)
