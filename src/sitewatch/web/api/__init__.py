"""The JSON API, with a file for each subject."""

from sitewatch.web.api import (
    accounts,
    cameras,
    corrections,
    drawings,
    events,
    evidence,
    pauses,
    phrases,
    receivers,
    recordings,
    rules,
    search,
    setup,
    status,
)

_IN_ORDER = (
    events,
    evidence,
    search,
    cameras,
    drawings,
    recordings,
    pauses,
    rules,
    phrases,
    corrections,
    setup,
    receivers,
    accounts,
    status,
)
ROUTERS = [module.router for module in _IN_ORDER]
