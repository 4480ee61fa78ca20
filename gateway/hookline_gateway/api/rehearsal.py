"""What really happened, in the forms from which it can be played again."""

import asyncio
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Response

from hookline.core.access import Principal
from hookline.core.errors import Conflict
from hookline.core.ids import root_of
from hookline.core.stories import Story
from hookline.definitions.governance import tool_names
from hookline.services.pii.policy import POLICY
from hookline.store.deliveries.log import Selection
from hookline_deployments.cases.writing import write_case
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, needs
from hookline_gateway.api.deliveries import selection
from hookline_gateway.api.parameters import Current, Paging, TheGateway, Who
from hookline_gateway.gateway import Gateway

router = api_router("rehearsal")

# These are the store's own records, which any release may change.
_OPAQUE: dict[int | str, Any] = {200: {"description": "Opaque"}}


class CaseFile(views.View):
    workflow: str
    text: str
    """YAML."""


@router.get("/rehearsal/deliveries", responses=_OPAQUE)
@needs("author")
async def list_rehearsal_deliveries(
    gateway: TheGateway,
    version: Current,
    window: Paging,
    selected: Annotated[Selection, Depends(selection)],
    id: str | None = None,
) -> Response:
    """Stored deliveries, for `hookline rehearse` of the same release. The body is opaque."""
    found = await gateway.store.deliveries.history(version.environment, selected, window, id)
    return _as_json(found._asdict())


@router.get("/rehearsal/sessions/{id}", responses=_OPAQUE)
@needs("author")
async def get_rehearsal_session(
    id: str, gateway: TheGateway, version: Current, who: Who
) -> Response:
    """What a session did, for `hookline rehearse` of the same release. The body is opaque."""
    return _as_json(await _story(gateway, who, id))


@router.get("/sessions/{id}/case")
@needs("author")
async def get_case(id: str, gateway: TheGateway, version: Current, who: Who) -> CaseFile:
    """The session as a case, with its tools' results as mocks and the PII policy applied."""
    story = await _story(gateway, who, id)
    if story.is_protected and gateway.pii_policy is None:
        raise Conflict(f"the session ran under a PII policy, and this gateway has no {POLICY}")
    granted = (e.tool for bundle in version.runnables.values() for e in bundle.workflow.tool_grants)
    outside = sorted({tool for tool in granted if tool_names.calls_out(tool)})
    text = await asyncio.to_thread(write_case, story, outside, gateway.pii_policy)
    return CaseFile(workflow=story.workflow, text=text)


async def _story(gateway: Gateway, who: Principal, id: str) -> Story:
    session = (await find_session(gateway, who, id)).session
    if session.parent:
        root = root_of(session.id)
        raise Conflict(f"{session.id} is part of another session. Take the whole: {root}")
    if "/" in session.workflow:
        raise Conflict(f"{session.id} ran a script that is no workflow of the environment")
    if not session.snapshot.turn:
        raise Conflict(f"session {session.id} has not begun yet")
    story = await gateway.store.stories.of(session)
    story.is_protected = bool(await gateway.store.tokens.of(session.id))
    return story


def _as_json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")
