"""The screen on which people are searched for."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from sitewatch.core.errors import SitewatchError
from sitewatch.inference.text_encoder import MAX_CHARACTERS
from sitewatch.service.text_encoder_loader import StillLoading
from sitewatch.store import cameras
from sitewatch.web.api.search import Wanted, found_for
from sitewatch.web.context import Reviewer
from sitewatch.web.failures import status_and_cause
from sitewatch.web.rendering import render

router = APIRouter()


@router.get("/search")
def search_page(visit: Reviewer, wanted: Annotated[Wanted, Query()]) -> Response:
    """A failure is shown under the form, which keeps what was typed. Words take the place of an example."""
    if wanted.words:
        wanted = wanted.model_copy(update={"like": None, "like_event": None})
    found = cause = None
    status = 200
    loading = False
    try:
        found = found_for(visit, wanted) if wanted.queries else None
    except (SitewatchError, HTTPException) as error:
        status, cause = status_and_cause(error)
        loading = isinstance(error, StillLoading)
    return render(
        visit,
        "search",
        status,
        wanted=wanted,
        found=found,
        cause=cause,
        loading=loading,
        most_characters=MAX_CHARACTERS,
        cameras=[name for name in cameras.known(visit.store) if visit.sees(name)],
    )
