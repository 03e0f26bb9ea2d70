"""Pages from templates. Every value is escaped, and times are shown in the site's time zone."""

from datetime import datetime
from functools import partial
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from sitewatch.core.timecode import lasted
from sitewatch.events.kinds import kind_called
from sitewatch.events.service_kinds import rule_title, title_of_kind
from sitewatch.web.banners import banners
from sitewatch.web.context import Visit
from sitewatch.web.selection import FILTERS

_TEMPLATES = Environment(loader=PackageLoader("sitewatch.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
for _name in _TEMPLATES.list_templates():  # Compiled now, so that the first visitor does not wait.
    _TEMPLATES.get_template(_name)


def link(visit: Visit, path: str, **changes: object) -> str:
    """Links to a page, keeping this request's filters but for `changes`."""
    query = {name: value for name, value in visit.request.query_params.items() if name in FILTERS} | changes
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".rstrip("?")


def render(visit: Visit, page: str, status: int = 200, **values: object) -> Response:
    def local(moment: datetime, form: str = "%d %b %Y, %H:%M:%S") -> str:
        return moment.astimezone(visit.service.timezone).strftime(form)

    common = {"visit": visit, "page": page, "local": local, "link": partial(link, visit), "lasted": lasted}
    common |= {"kind_called": kind_called, "kind_title": title_of_kind, "rule_title": rule_title, "banners": banners}
    common |= {"camera_title": visit.service.site.title_of}
    return HTMLResponse(_TEMPLATES.get_template(f"{page}.html").render(common | values), status)
