"""Trying a rule in the user's own words before it is saved."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from sitewatch.core.settings import validated
from sitewatch.events.kinds.phrase import PhraseRule
from sitewatch.inference.text_encoder import check_sentence
from sitewatch.service.phrase_preview import preview
from sitewatch.store import log
from sitewatch.web.api.search import PublicHit
from sitewatch.web.context import Admin, Text

router = APIRouter(prefix="/api", tags=["Rules"])


class Phrase(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Text
    unlike: list[Text] | Text = []
    threshold: float | None = None


class PhraseMatch(PublicHit):
    score: float = Field(description="The score that the rule would give this picture.")
    passes: bool


class PhraseTrial(BaseModel):
    matches: list[PhraseMatch]
    searched: int = Field(description="How many views of people in events were searched.")
    threshold: float
    cores_for_a_person: float = Field(description="The share of a core that each person who stays in view costs.")
    cores_at_most: float = Field(description="The most that all of a camera's phrases cost together, in a crowd.")


@router.post("/phrase-trials")
def try_phrase(visit: Admin, phrase: Phrase) -> PhraseTrial:
    """The best matches among stored events for a `phrase` rule, and its cost on this machine. It is logged as a search.

    While the text encoder is being fetched, the answer is 503, and says how far that has come.
    """
    values: dict[str, Any] = {"kind": "phrase", "name": "trial", **phrase.model_dump()}
    rule = validated(PhraseRule, values, "the phrase")
    for sentence in (rule.text, *rule.unlike):
        check_sentence(sentence)
    visit.service.text_encoder.require()
    log.write(visit.store, visit.account, "search", detail=f'"{rule.text}", to try it as a rule')
    tried = preview(visit.store, visit.service.indexer.search, rule.text, rule.unlike)
    threshold = rule.threshold or tried.threshold
    return PhraseTrial(
        matches=[PhraseMatch(**dict(PublicHit.of(hit, visit)), passes=hit.score >= threshold) for hit in tried.hits],
        searched=tried.searched,
        threshold=threshold,
        cores_for_a_person=round(tried.cores_for_a_person, 3),
        cores_at_most=round(tried.cores_at_most, 3),
    )
