"""The review page and its JSON API."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from sitewatch.service.service import Service
from sitewatch.web import failures, login, pages
from sitewatch.web.api import ROUTERS
from sitewatch.web.guard import Guard


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="Sitewatch",
        version=version("sitewatch"),
        description="Send `Authorization: Bearer TOKEN`, with a token from `sitewatch account token NAME`.",
        docs_url=None,  # These two pages would load their scripts from the internet.
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    app.state.attempts = login.Attempts()
    app.add_middleware(Guard, service=service)
    for router in ROUTERS:
        app.include_router(router)
    for router in (login.router, *pages.ROUTERS):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
    for kind in failures.EXPLAINED:
        app.add_exception_handler(kind, failures.explain)
    return app
