"""Named accounts, their rights, their logins and their API tokens."""

import hashlib
import secrets
import unicodedata
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sitewatch.core.errors import SettingsError
from sitewatch.store.database import Store
from sitewatch.store.schema import Account, Credential, now

Role = Literal["metrics", "viewer", "reviewer", "admin"]
"""From the fewest rights to the most. The first reads only the metrics."""
LOGIN_LIFE = timedelta(days=14)
LEAST_PASSWORD = 10
LONGEST_NAME = 64
_HASHER = PasswordHasher()


def canonical(name: str) -> str:
    """Gives a name's one spelling, since phones capitalise the first letter and add a space."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def random_password() -> str:
    return "-".join("".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(5)) for _ in range(4))


def names(store: Store) -> list[str]:
    with store.session() as session:
        return list(session.scalars(select(Account.name).order_by(Account.name)))


def listed(store: Store) -> list[Account]:
    with store.session() as session:
        return list(session.scalars(select(Account).order_by(Account.name)))


def add(
    store: Store,
    name: str,
    password: str,
    role: Role = "reviewer",
    cameras: Sequence[str] | None = None,
    must_change: bool = False,
) -> None:
    name = canonical(name)
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise SettingsError(f"a name is 1 to {LONGEST_NAME} printable characters")
    with store.session() as session:
        if session.get(Account, name):
            raise SettingsError(f"there is already an account called {name}")
        account = Account(name=name, password_hash=_hashed(password), must_change_password=must_change)
        _give_rights(account, role, cameras)
        session.add(account)


def set_rights(store: Store, name: str, role: Role, cameras: Sequence[str] | None) -> str:
    """Returns the rights that it had, in words."""
    with store.session() as session:
        account = _existing(session, name)
        before = rights_in_words(account.role, account.cameras)
        _give_rights(account, role, cameras)
        return before


def rights_in_words(role: str, cameras: Sequence[str] | None) -> str:
    return role if cameras is None else f"{role}, only of {', '.join(cameras)}"


def _give_rights(account: Account, role: Role, cameras: Sequence[str] | None) -> None:
    if cameras is not None and role not in ("viewer", "reviewer"):
        raise SettingsError("only a viewer or a reviewer can be limited to cameras")
    account.role = role
    account.cameras = None if cameras is None else list(cameras)


def set_password(store: Store, name: str, password: str) -> None:
    """This also ends the account's logins and revokes its token."""
    with store.session() as session:
        account = _existing(session, name)
        account.password_hash = _hashed(password)
        account.must_change_password = False
        session.execute(delete(Credential).filter_by(account=account.name))


def remove(store: Store, name: str) -> None:
    with store.session() as session:
        session.delete(_existing(session, name))


def password_fits(store: Store, name: str, password: str) -> bool:
    with store.session() as session:
        account = session.get(Account, canonical(name))
    if account is None:
        _HASHER.hash(password)  # So that the time taken does not tell which names exist.
        return False
    try:
        return _HASHER.verify(account.password_hash, password)
    except VerificationError:
        return False


def issue(store: Store, name: str, life: timedelta | None) -> str:
    """Gives the secret of a new login, or with no `life`, of an API token that replaces the account's earlier one."""
    secret = secrets.token_urlsafe(32)
    with store.session() as session:
        name = _existing(session, name).name
        if life is None:
            session.execute(delete(Credential).filter_by(account=name, expires=None))
        session.add(Credential(digest=_digest(secret), account=name, expires=None if life is None else now() + life))
    return secret


def holder(store: Store, secret: str) -> Account | None:
    valid = Credential.expires.is_(None) | (Credential.expires > now())
    with store.session() as session:
        return session.scalar(select(Account).join(Credential).where(Credential.digest == _digest(secret), valid))


def revoke(store: Store, secret: str) -> None:
    with store.session() as session:
        session.execute(delete(Credential).filter_by(digest=_digest(secret)))


def _existing(session: Session, name: str) -> Account:
    if name.isprintable() and (account := session.get(Account, canonical(name))):
        return account
    raise SettingsError(f"there is no account called {name}")


def _hashed(password: str) -> str:
    if len(password) < LEAST_PASSWORD:
        raise SettingsError(f"a password needs at least {LEAST_PASSWORD} characters")
    return _HASHER.hash(password)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
