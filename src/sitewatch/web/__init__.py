"""The review page and its JSON API."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from sitewatch.service.service import Service
from sitewatch.web import cameras_api, corrections_api, events_api, failures, login, pages, rules_api, status_api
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
    for module in (events_api, cameras_api, rules_api, corrections_api, status_api):
        app.include_router(module.router)
    for module in (login, pages):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
    for kind in failures.EXPLAINED:
        app.add_exception_handler(kind, failures.explain)
    return app
