"""Named accounts, their logins and their API tokens."""

import hashlib
import secrets
import unicodedata
from datetime import timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from sitewatch.core.errors import SettingsError
from sitewatch.store.database import Store
from sitewatch.store.schema import Account, Credential, now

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


def add(store: Store, name: str, password: str, must_change: bool = False) -> None:
    name = canonical(name)
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise SettingsError(f"a name is 1 to {LONGEST_NAME} printable characters")
    with store.session() as session:
        if session.get(Account, name):
            raise SettingsError(f"there is already an account called {name}")
        session.add(Account(name=name, password_hash=_hashed(password), must_change_password=must_change))


def set_password(store: Store, name: str, password: str) -> None:
    """This also ends the account's logins and revokes its token."""
    with store.session() as session:
        account = _existing(session, name)
        account.password_hash = _hashed(password)
        account.must_change_password = False
        session.execute(delete(Credential).filter_by(account=account.name))


def must_change_password(store: Store, name: str) -> bool:
    with store.session() as session:
        return bool((account := session.get(Account, name)) and account.must_change_password)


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


def holder(store: Store, secret: str) -> str | None:
    with store.session() as session:
        found = session.get(Credential, _digest(secret))
    return found.account if found and (found.expires is None or found.expires > now()) else None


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
