"""The filters of a list of events, as a query gives them."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from sitewatch.events.event import Severity
from sitewatch.store import search
from sitewatch.store.events import Verdict
from sitewatch.store.schema import StoredEvent
from sitewatch.web.context import Text, Time, Visitor


def without_blanks(query: dict[str, Any]) -> dict[str, Any]:
    """A form sends its empty fields too."""
    return {name: value for name, value in query.items() if value != ""}


class _Selection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    camera: Text | None = Field(None, description="A camera's name.")
    of_site: bool = Field(False, description="True gives only the events that are of no camera.")
    kind: Text | None = None
    zone: Text | None = None
    rule_id: Text | None = None
    severity: Severity | None = None
    verdict: Verdict | None = None
    note: Text | None = Field(None, max_length=200, description="Words that the note must hold, in any case.")
    held: bool | None = None
    silenced: bool = Field(False, description="True gives the events that corrections held back, and only those.")
    since: Time | None = Field(
        None, description="Events that last until then. With no offset, in the site's time zone."
    )
    until: Time | None = Field(None, description="Events that start before then.")
    starting: bool = Field(False, description="True leaves out the events that had begun before `since`.")
    after: str | None = Field(None, pattern=r"^-?\d{1,15}_\d{1,9}$", description="The `next` of the page before.")
    limit: int = Field(48, ge=1, le=500)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_any(cls, values: dict[str, Any]) -> dict[str, Any]:
        return without_blanks(values)

    def filter(self, visit: Visitor) -> search.Filter:
        values = self.model_dump(exclude={"after", "limit", "of_site"})
        if self.of_site:
            values["camera"] = ""
        values |= {name: visit.in_utc(values[name]) for name in ("since", "until") if values[name]}
        return search.Filter(**values, among=visit.cameras)

    def page(self, visit: Visitor) -> tuple[list[StoredEvent], str | None]:
        """Gives its events, and what `after` must be for the next page."""
        start, _, event_id = (self.after or "").partition("_")
        past = (int(start), int(event_id)) if self.after else None
        found = search.find(visit.store, self.filter(visit), self.limit + 1, past)
        following = "_".join(map(str, search.place_of(found[-2]))) if len(found) > self.limit else None
        return found[: self.limit], following


class _PageSelection(_Selection):
    """A link to a page may have gathered other parameters on its way, as from a mail program."""

    model_config = ConfigDict(extra="ignore")


FILTERS = frozenset(_Selection.model_fields)
Selection = Annotated[_Selection, Query()]
PageSelection = Annotated[_PageSelection, Query()]
