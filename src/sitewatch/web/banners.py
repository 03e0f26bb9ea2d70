"""What every page says at its top: whatever keeps the site from being watched as it should be."""

from typing import Literal

from pydantic import BaseModel

from sitewatch.store import pauses
from sitewatch.web.context import Visitor

MAX_NAMED = 3


class Banner(BaseModel):
    level: Literal["alarm", "caution"]
    text: str
    link: str | None = None


def banners(visit: Visitor) -> list[Banner]:
    service = visit.service
    title = service.site.title_of
    found = [Banner(level="alarm", text=problem) for problem in service.problems()]
    for supervisor in visit.supervisors:
        if (status := supervisor.status).state in ("offline", "blind", "crashed"):
            text = f"{title(supervisor.config.camera.id)} is {status.state}: {status.detail}"
            found.append(Banner(level="alarm", text=text, link=f"/cameras/{supervisor.id}"))
    degraded = [(each, causes) for each in visit.supervisors if (causes := each.degraded)]
    if len(degraded) > MAX_NAMED:
        found.append(Banner(level="caution", text=f"{len(degraded)} cameras are degraded", link="/live"))
    else:
        for supervisor, causes in degraded:
            text = f"{title(supervisor.config.camera.id)} is degraded: {'; '.join(each.cause for each in causes)}"
            found.append(Banner(level="caution", text=text, link=f"/cameras/{supervisor.id}"))
    for pause in (each for each in service.pauses if each.camera == pauses.SITE or visit.sees(each.camera)):
        subject = title(pause.camera) or "The whole site"
        text = f"{subject} is {pauses.in_words(pause, service.timezone)}, by {pause.account}"
        found.append(Banner(level="caution", text=text, link="/live"))
    return found
