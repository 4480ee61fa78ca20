"""The API as a FastAPI application, which also yields the OpenAPI document."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer

from hookline.core.texts import excerpt
from hookline_gateway.api import (
    activity,
    agents,
    audit,
    decisions,
    deliveries,
    deployments,
    drafts,
    evaluations,
    events,
    files,
    keys,
    notices,
    outlines,
    progress,
    rehearsal,
    replays,
    replies,
    schedules,
    scripts,
    sessions,
    tools,
    trials,
    versions,
    workflows,
)
from hookline_gateway.api.document import REFUSALS, DocumentedApi
from hookline_gateway.gateway import Gateway
from hookline_gateway.web import problems

_MODULES = (
    sessions,
    events,
    progress,
    files,
    activity,
    scripts,
    replies,
    decisions,
    notices,
    deliveries,
    replays,
    schedules,
    workflows,
    outlines,
    agents,
    versions,
    deployments,
    drafts,
    trials,
    evaluations,
    rehearsal,
    tools,
    keys,
    audit,
)


def create_api(gateway: Gateway) -> FastAPI:
    api = describe_api()
    api.state.gateway = gateway
    return api


def describe_api() -> FastAPI:
    """Enough for the document, from which the console's types are made."""
    api = DocumentedApi(
        title="Hookline",
        version=version("hookline"),
        description="The management API. Hooks and approval links are outside this document.",
        docs_url=None,
        redoc_url=None,
        # Or an empty id would lead to the list, at whatever host the request names.
        redirect_slashes=False,
        # For the document alone: `access` has checked the key by the time that this runs.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses=REFUSALS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={**problems.HANDLERS, RequestValidationError: _answer_invalid},
    )
    for module in _MODULES:
        api.include_router(module.router)
    return api


async def _answer_invalid(request: Request, error: RequestValidationError) -> Response:
    faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:20])
    return problems.problem(422, "; ".join(excerpt(fault, 300) for fault in faults))
