"""The review page's screens."""

from sitewatch.web.pages import cameras, events, figures, settings

ROUTERS = [events.router, cameras.router, figures.router, settings.router]
