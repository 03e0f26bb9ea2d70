"""`sitewatch account`"""

from typing import Annotated

import typer

from sitewatch.cli import options
from sitewatch.cli.terminal import say

app = typer.Typer(no_args_is_help=True, help="Accounts of the review page, and their API tokens.")
Name = Annotated[str, typer.Argument(help="Letter case does not matter.")]


@app.command()
def add(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Make an account, and print its random password."""
    from sitewatch.store import accounts

    with options.open_store(data, site) as store:
        accounts.add(store, name, secret := accounts.random_password())
    say(secret)


@app.command()
def password(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Print a new random password for an account. Its logins and its token stop working."""
    from sitewatch.store import accounts

    with options.open_store(data, site) as store:
        accounts.set_password(store, name, secret := accounts.random_password())
    say(secret)


@app.command()
def token(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Print a new API token for an account. Its earlier one stops working."""
    from sitewatch.store import accounts

    with options.open_store(data, site) as store:
        say(accounts.issue(store, name, life=None))


@app.command()
def remove(name: Name, data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Remove an account. The log keeps its name."""
    from sitewatch.store import accounts

    with options.open_store(data, site) as store:
        accounts.remove(store, name)


@app.command("list")
def list_names(data: options.DataFolder = options.DEFAULT_DATA, site: options.StoreSite = None) -> None:
    """Print the accounts' names."""
    from sitewatch.store import accounts

    with options.open_store(data, site) as store:
        for name in accounts.names(store):
            say(name)
