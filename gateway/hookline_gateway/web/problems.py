"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

import structlog
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from hookline.core import errors
from hookline.core.texts import clean_text
from hookline.core.values import to_json
from hookline.definitions.reading.problems import NotPublishable
from hookline_deployments.drafts.edits import NotSaved
from hookline_deployments.versions.environments import NothingLoaded

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = 5

_STATUSES = {
    errors.TooLarge: 413,  # First, for a body may be unreadable because it is too large.
    errors.Unreadable: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Invalid: 422,
    errors.TooOften: 429,
    errors.Unavailable: 503,
}

log = structlog.get_logger()


class NoValidKey(errors.Unauthorized):
    def __init__(self) -> None:
        super().__init__("send a valid API key, as `Authorization: Bearer <key>`")


def status_of(error: errors.HooklineError) -> int:
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind))


def headers_of(error: errors.HooklineError) -> dict[str, str]:
    if isinstance(error, NoValidKey):
        return {"www-authenticate": "Bearer"}
    if isinstance(error, errors.TooOften):
        return {"retry-after": str(error.seconds)}
    return {"retry-after": str(RETRY_AFTER_SECONDS)} if status_of(error) == 503 else {}


def problem(status: int, detail: str, **members: Any) -> Response:
    document = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    headers = {"cache-control": "no-store"}
    headers |= {"retry-after": str(RETRY_AFTER_SECONDS)} if status == 503 else {}
    body = to_json(document | {"detail": clean_text(detail)} | members)
    return Response(body, status, headers, MEDIA_TYPE)


async def answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = problem(
            error.status_code, f"{request.method} {request.url.path}: {error.detail}"
        )
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, ClientDisconnect):
        return problem(400, "the connection closed before the body was whole")
    if isinstance(error, NotPublishable):
        return problem(422, str(error), problems=[str(each) for each in error.problems])
    if isinstance(error, NotSaved):
        return problem(status_of(error), str(error), paths=error.paths)
    if isinstance(error, errors.Unavailable) and not isinstance(error, NothingLoaded):
        # The cause may name hosts or secrets, which are the operator's business.
        log.warning("request refused", cause=str(error))
        return problem(
            503, "the server cannot take this now, and it is not known to be stored. Send it again."
        )
    if isinstance(error, errors.HooklineError):
        response = problem(status_of(error), str(error))
        response.headers.update(headers_of(error))
        return response
    return problem(500, "Hookline failed to answer this. The server's log has the cause.")


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, ClientDisconnect, errors.HooklineError, Exception), answer_error
)
