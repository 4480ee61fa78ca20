"""A session's log, in pages or as it grows."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec
from fastapi import Header, Response
from msgspec.structs import asdict
from pydantic import ConfigDict

from hookline.core.errors import Forbidden, TooOften, Unauthorized, Unavailable
from hookline.core.events import Event
from hookline.core.snapshots import FINISHED
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, needs
from hookline_gateway.api.parameters import (
    MAX_LIMIT,
    MAX_POSITION,
    Current,
    Limit,
    Position,
    TheCredential,
    TheGateway,
    Who,
)
from hookline_gateway.auth.credentials import Credential
from hookline_gateway.gateway import Gateway
from hookline_gateway.web import streams

router = api_router("sessions")


class SessionEvent(views.View):
    """Its further fields depend on its type."""

    model_config = ConfigDict(extra="allow")

    seq: int
    at: views.Instant
    type: str

    @classmethod
    def of(cls, seq: int, event: Event) -> "SessionEvent":
        fields = msgspec.to_builtins(asdict(event))
        fields.pop("exchange", None)
        return cls(seq=seq, type=str(event.__struct_config__.tag), **fields)


@router.get(
    "/sessions/{id}/events",
    response_model=views.Page[SessionEvent],
    responses={200: {"content": {streams.MEDIA_TYPE: {}}}},
)
@needs("viewer", "caller")
async def list_events(
    id: str,
    gateway: TheGateway,
    version: Current,
    who: Who,
    credential: TheCredential,
    limit: Limit = MAX_LIMIT,
    cursor: Position = 0,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
    last_event_id: Annotated[
        int, Header(ge=0, le=MAX_POSITION, description="The `seq` after which a stream goes on.")
    ] = 0,
) -> views.Page[SessionEvent] | Response:
    """A session's log, oldest first.

    With `Accept: text/event-stream`, a stream that ends when the session finishes.
    """
    id = (await find_session(gateway, who, id)).session.id
    if streams.MEDIA_TYPE in accept:
        after = last_event_id or cursor
        return streams.as_stream(_follow(gateway, credential, version.environment, id, after))
    events = await gateway.store.sessions.events(id, after=cursor, limit=limit + 1)
    items = [SessionEvent.of(*each) for each in events.items()][:limit]
    return views.Page(items=items, next=str(items[-1].seq) if len(events) > limit else None)


async def _follow(
    gateway: Gateway, credential: Credential, environment: str, id: str, after: int
) -> AsyncIterator[streams.Message]:
    sessions, signals = gateway.store.sessions, gateway.store.signals
    with signals.watching(id) as bell, suppress(Unauthorized, Forbidden, TooOften):
        while not signals.stopping:
            # An outage is sat out, since an end would say that the session has finished.
            with suppress(Unavailable):
                await credential.confirm()
                # The status is read first, so that no event can fall between it and the end.
                status = await sessions.status(environment, id)
                events = await sessions.events(id, after=after, limit=200)
                for seq, event in events.items():
                    yield {"id": str(seq), "data": SessionEvent.of(seq, event).model_dump_json()}
                    after = seq
                if events:
                    continue
                if status in FINISHED:
                    return
            await bell.wait(0.5)
