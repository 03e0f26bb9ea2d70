"""Someone matches a description in the user's own words."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from sitewatch.events.episode import Episode
from sitewatch.events.kinds.question import Asked
from sitewatch.events.rule import Rule

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
EventName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60, pattern=r"^\P{Cc}*$")]


def _listed(value: Any) -> Any:
    """Reads one text as a list with commas or semicolons between its items."""
    return [each for each in re.split(r"[,;\n]", value) if each.strip()] if isinstance(value, str) else value


class PhraseRule(Rule):
    name: EventName = Field(title="Name", description="What its events are called, as in ladder")
    text: Words = Field(title="What to look for", description="As in: a person on a ladder")
    unlike: Annotated[tuple[Words, ...], BeforeValidator(_listed)] = Field(
        (), max_length=20, title="Look-alikes, with commas between", description="As in: a person beside a ladder"
    )

    @property
    def event_kind(self) -> str:
        return self.name

    def subject(self) -> list[str | None]:
        return [self.kind, self.name, self.zone]

    def heading(self) -> str:
        return f'{super().heading()}, "{self.text}"'

    def own_particulars(self) -> list[str]:
        return [self.name, f'"{self.text}"', *(f'not "{each}"' for each in self.unlike)]


class Phrase(Asked[PhraseRule]):
    name = "phrase"
    title = "In your own words"
    Params = PhraseRule

    def describe(self, episode: Episode) -> str:
        return f'Person {episode.track_id} looks like "{self.rule.text}"{self.in_zone}, for {episode.seconds:.0f} s'
