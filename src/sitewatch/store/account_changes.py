"""Changes to accounts, from the page or a terminal. Each is logged under the name of whoever made it."""

from collections.abc import Sequence

from sitewatch.store import accounts, log
from sitewatch.store.accounts import Role, canonical, rights_in_words
from sitewatch.store.database import Store


def add(store: Store, by: str, name: str, role: Role, cameras: Sequence[str] | None) -> str:
    """Returns its password."""
    accounts.add(store, name, password := accounts.random_password(), role, cameras)
    log.write(store, by, "account", detail=f"added {canonical(name)}", new=rights_in_words(role, cameras))
    return password


def set_rights(store: Store, by: str, name: str, role: Role, cameras: Sequence[str] | None) -> None:
    old = accounts.set_rights(store, name, role, cameras)
    log.write(store, by, "account", detail=f"changed {canonical(name)}", old=old, new=rights_in_words(role, cameras))


def reset_password(store: Store, by: str, name: str) -> str:
    accounts.set_password(store, name, password := accounts.random_password())
    log.write(store, by, "password", detail=f"a new one for {canonical(name)}")
    return password


def issue_token(store: Store, by: str, name: str) -> str:
    token = accounts.issue(store, name, life=None)
    log.write(store, by, "token", detail=f"a new one for {canonical(name)}")
    return token


def remove(store: Store, by: str, name: str) -> None:
    accounts.remove(store, name)
    log.write(store, by, "account", detail=f"removed {canonical(name)}")
