"""The review page's screens."""

from sitewatch.web.pages import cameras, events, figures, search, settings

ROUTERS = [events.router, search.router, cameras.router, figures.router, settings.router]
