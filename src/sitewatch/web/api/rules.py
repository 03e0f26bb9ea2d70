"""The kinds of event that a site's rules can have, and the totals of those that are counted."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from sitewatch.events.kind import Kinds
from sitewatch.events.totals import COUNTED_DETAILS
from sitewatch.store import search
from sitewatch.store.schema import now
from sitewatch.web.context import Visit
from sitewatch.web.selection import Selection

router = APIRouter(prefix="/api", tags=["Rules"])


class KindDescription(BaseModel):
    name: str
    title: str
    colour: str
    drawn_as: str | None = Field(description="The kind of drawing that can have a rule of this kind.")
    parameters: dict[str, Any] = Field(description="The JSON Schema of its rules.")


def described_kinds(kinds: Kinds) -> list[KindDescription]:
    return [
        KindDescription(
            name=name,
            title=kind.title,
            colour=kind.colour,
            drawn_as=kind.drawn_as,
            parameters=kind.Params.model_json_schema(),
        )
        for name, kind in kinds.items()
    ]


@router.get("/kinds")
def list_kinds(visit: Visit) -> list[KindDescription]:
    """The kinds that a rule can have here, with their parameters."""
    return described_kinds(visit.service.site.kinds)


@router.get("/counts")
def list_counts(visit: Visit, selection: Selection) -> list[dict[str, Any]]:
    """Totals of line crossings by local `hour`, `camera`, `rule_id`, `line` and `direction`, each with its `count`.

    Dismissed events are left out. With no `since`, the totals are those of the last week.
    """
    wanted = selection.filter(visit)
    wanted = replace(wanted, since=wanted.since or (wanted.until or now()) - timedelta(days=7))
    totals = search.hourly_totals(visit.store, wanted, visit.service.timezone)
    return [
        {"hour": hour.isoformat(), "camera": tally.camera, "kind": tally.kind, "rule_id": tally.rule_id}
        | dict(zip(COUNTED_DETAILS, tally.details, strict=True))
        | {"count": count}
        for (hour, tally), count in sorted(totals.items())
    ]
