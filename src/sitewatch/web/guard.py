"""What every request must pass: it comes from this site, it is of a sane size, and it has a login."""

from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sitewatch.core.errors import StoreError
from sitewatch.service.service import Service
from sitewatch.store import accounts

MOST_BYTES = 200_000
_OPEN = ("/healthz", "/login")
_FOR_PROGRAMS = ("/api/", "/metrics", "/openapi.json", "/static/")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of one host, and two services there must not log each other out."""
    return f"sitewatch-{(request.scope.get('server') or ('', 0))[1]}"


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http":
            refusal = await run_in_threadpool(self._refusal, Request(scope))
            await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path = request.scope["path"]
        headers = request.headers
        if self._foreign(request):
            return _refused(403, "requests from other sites are refused")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
            return _refused(413, f"a request must state its length, which may be at most {MOST_BYTES} bytes")
        if path in _OPEN:
            return None

        store = self._service.store
        scheme, _, token = headers.get("authorization", "").partition(" ")
        secret = token.strip() if scheme.lower() == "bearer" else request.cookies.get(cookie_name(request))
        try:
            account = accounts.holder(store, secret) if secret else None
        except StoreError:
            return _refused(503, "the database cannot be used")
        for_program = path.startswith(_FOR_PROGRAMS)
        if not account:
            return _to_login(request, for_program)
        if account.role == "metrics" and path != "/metrics":
            return _refused(403, "this account reads only /metrics")
        request.state.account = account
        if account.must_change_password and not for_program and path not in ("/account", "/logout"):
            return RedirectResponse("/account", 303)
        return None

    def _foreign(self, request: Request) -> bool:
        """Says whether another site made the request.

        A link, as in a notification, may open a page and do nothing else.
        """
        headers = request.headers
        ours = self._service.page, f"http://{headers.get('host')}", f"https://{headers.get('host')}"
        if headers.get("origin", ours[0]) not in ours:
            return True
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_page = not request.scope["path"].startswith(_FOR_PROGRAMS)
        return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not (is_link and is_page)


def _to_login(request: Request, for_program: bool) -> Response:
    """A person is sent to the login page, also from a form whose login has run out. A program is refused."""
    is_page = request.method == "GET" and not for_program
    if not is_page and "text/html" not in request.headers.get("accept", ""):
        return _refused(401, "log in, or send an API token")
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    following = (f"{path}?{query}" if query else path) if is_page else "/"
    return RedirectResponse(f"/login?{urlencode({'next': following})}", 303)


def _refused(status: int, cause: str) -> Response:
    return JSONResponse({"detail": cause}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
