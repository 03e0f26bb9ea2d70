"""Pages from templates. Every value is escaped, and times are shown in the site's time zone."""

from datetime import datetime
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from sitewatch.events.kinds import kind_called
from sitewatch.web.context import Visit

_TEMPLATES = Environment(loader=PackageLoader("sitewatch.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
for _name in _TEMPLATES.list_templates():  # Compiled now, so that the first visitor does not wait.
    _TEMPLATES.get_template(_name)


def lasted(start: datetime, end: datetime) -> str:
    seconds = (end - start).total_seconds()
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def render(visit: Visit, page: str, status: int = 200, **values: object) -> Response:
    def local(moment: datetime, form: str = "%d %b %Y, %H:%M:%S") -> str:
        return moment.astimezone(visit.service.timezone).strftime(form)

    def link(path: str, **changes: object) -> str:
        """Links to a page, keeping this request's filters but for `changes`."""
        query = {**visit.request.query_params, "after": None, **changes}
        return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")

    common = {"visit": visit, "page": page, "local": local, "link": link, "lasted": lasted}
    common |= {"kind_called": kind_called, "camera_title": visit.service.site.title_of}
    return HTMLResponse(_TEMPLATES.get_template(f"{page}.html").render(common | values), status)
