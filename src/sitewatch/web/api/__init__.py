"""The JSON API, with a file for each subject."""

from sitewatch.web.api import (
    accounts,
    cameras,
    corrections,
    drawings,
    events,
    evidence,
    pauses,
    receivers,
    recordings,
    rules,
    setup,
    status,
)

_IN_ORDER = (
    events,
    evidence,
    cameras,
    drawings,
    recordings,
    pauses,
    rules,
    corrections,
    setup,
    receivers,
    accounts,
    status,
)
ROUTERS = [module.router for module in _IN_ORDER]
