"""Errors as one sentence: in JSON for programs, and on a page for people."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from sitewatch.core.errors import SitewatchError, StoreError
from sitewatch.core.settings import described
from sitewatch.inference.text_encoder_files import TextEncoderMissing
from sitewatch.service.text_encoder_loader import StillLoading
from sitewatch.web.context import Visitor
from sitewatch.web.rendering import render

EXPLAINED = (HTTPException, RequestValidationError, SitewatchError, OSError)


def explain(request: Request, error: Exception) -> Response:
    status, cause = status_and_cause(error)
    if "text/html" in request.headers.get("accept", "") and hasattr(request.state, "account"):
        return render(Visitor(request), "failure", status, cause=cause)
    return JSONResponse({"detail": cause}, status, {"Retry-After": "3"} if isinstance(error, StillLoading) else None)


def status_and_cause(error: Exception) -> tuple[int, str]:
    status = 503 if isinstance(error, StoreError | OSError | StillLoading | TextEncoderMissing) else 422
    cause = str(error)
    if isinstance(error, HTTPException):
        status = error.status_code
        cause = error.detail
    elif isinstance(error, RequestValidationError):
        cause = described([{**fault, "loc": fault["loc"][1:]} for fault in error.errors()])
    elif isinstance(error, OSError):
        cause = str(error.strerror)
    return status, cause.encode(errors="replace").decode()  # It may quote the request, which need not be valid text.
