"""Logging in and out, and changing one's password."""

import re
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from sitewatch.core.errors import SettingsError, StoreError
from sitewatch.store import accounts, log
from sitewatch.web.context import Visit
from sitewatch.web.guard import cookie_name
from sitewatch.web.rendering import render

MOST_FAILURES = 5
FAILURE_SECONDS = 60.0
router = APIRouter()
Typed = Annotated[str, Form()]


class Attempts:
    """Checks one password at a time, which bounds the memory that hashing takes, and slows down guessing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: deque[tuple[float, str]] = deque(maxlen=10_000)

    def refusal(self, visit: Visit, name: str, password: str) -> str | None:
        """Failures count by address and name, so that a stranger cannot lock anyone else out."""
        address = visit.request.client.host if visit.request.client else ""
        who = f"{address} {accounts.canonical(name)[: accounts.LONGEST_NAME]}"
        with self._lock:
            recent = time.monotonic() - FAILURE_SECONDS
            if sum(at > recent and failed == who for at, failed in self._failures) >= MOST_FAILURES:
                return "Too many wrong passwords. Wait a minute."
            if name.isprintable() and accounts.password_fits(visit.store, name, password):
                return None
            self._failures.append((time.monotonic(), who))
        # A name that is no account's may be a password, typed in the wrong field.
        known = accounts.canonical(name) if accounts.canonical(name) in accounts.names(visit.store) else "Unknown"
        log.write_once(visit.store, known, "failed login", detail=f"from {address}")
        return "Wrong name or password."


@router.get("/login")
def login_page(visit: Visit) -> Response:
    return render(visit, "login")


@router.post("/login")
def log_in(visit: Visit, name: Typed = "", password: Typed = "", next: str = "/") -> Response:
    try:
        if refusal := visit.request.app.state.attempts.refusal(visit, name, password):
            return render(visit, "login", 401, refusal=refusal, name=name)
        log.write(visit.store, accounts.canonical(name), "login")
        return _logged_in(visit, name, next if re.fullmatch(r"/(?![/\\])[!-~]*", next) else "/")
    except StoreError:  # Its cause may name the database's host.
        return render(visit, "login", 503, refusal="The database cannot be used just now.", name=name)


@router.post("/logout")
def log_out(visit: Visit) -> Response:
    log.write(visit.store, visit.account, "logout")
    accounts.revoke(visit.store, visit.request.cookies.get(cookie_name(visit.request), ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(cookie_name(visit.request))
    return response


@router.get("/account")
def account_page(visit: Visit, changed: bool = False) -> Response:
    return render(visit, "account", changed=changed, first=visit.holder.must_change_password)


@router.post("/account")
def change_password(visit: Visit, old: Typed = "", new: Typed = "", again: Typed = "") -> Response:
    refusal = visit.request.app.state.attempts.refusal(visit, visit.account, old)
    if not refusal and new != again:
        refusal = "The two new passwords differ."
    if not refusal and new == old:
        refusal = "The new password is the same as the present one."
    if not refusal:
        refusal = f"A password needs at least {accounts.LEAST_PASSWORD} characters."
        with suppress(SettingsError):
            accounts.set_password(visit.store, visit.account, new)
            log.write(visit.store, visit.account, "password")
            return _logged_in(visit, visit.account, "/account?changed=true")
    return render(visit, "account", 422, refusal=refusal)


def _logged_in(visit: Visit, name: str, page: str) -> Response:
    request = visit.request
    life = accounts.LOGIN_LIFE
    secure = request.headers.get("origin", request.scope["scheme"]).startswith("https")
    response = RedirectResponse(page, 303)
    secret = accounts.issue(visit.store, name, life)
    response.set_cookie(cookie_name(request), secret, int(life.total_seconds()), secure=secure, httponly=True)
    return response
