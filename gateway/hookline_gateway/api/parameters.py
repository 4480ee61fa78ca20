"""What a route can ask to be handed."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from fastapi import Depends, Header, Query, Request

from hookline.core.access import Principal
from hookline.store.sql.pages import Window
from hookline_deployments.versions.version import Version
from hookline_gateway.api.views import Item, Page
from hookline_gateway.auth.credentials import Credential
from hookline_gateway.gateway import Gateway

MAX_LIMIT = 1000
MAX_POSITION = 2**53

_CURSOR = "The `next` of the page before."

Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="The most items on a page.")]
Position = Annotated[int, Query(ge=0, le=MAX_POSITION, description=_CURSOR)]


class Slice(NamedTuple):
    """Pages a list that is in memory as a whole."""

    start: int = 0
    limit: int | None = None

    def of(self, items: Sequence[Item]) -> Page[Item]:
        end = self.start + (self.limit or len(items))
        return Page(items=items[self.start : end], next=str(end) if end < len(items) else None)


async def _slice(
    limit: Annotated[int | None, Query(ge=1, le=MAX_LIMIT, description="Default: all.")] = None,
    cursor: Position = 0,
) -> Slice:
    return Slice(cursor, limit)


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


TheGateway = Annotated[Gateway, Depends(_gateway)]


async def _current(env: str, gateway: TheGateway) -> Version:
    return gateway.environments.current(env)


async def _window(
    limit: Limit = 50, cursor: Annotated[str | None, Query(description=_CURSOR)] = None
) -> Window:
    return Window(limit, cursor)


async def _principal(request: Request) -> Principal:
    principal: Principal = request.state.principal
    return principal


async def _credential(request: Request) -> Credential:
    credential: Credential = request.state.credential
    return credential


Who = Annotated[Principal, Depends(_principal)]
TheCredential = Annotated[Credential, Depends(_credential)]
Current = Annotated[Version, Depends(_current)]
Paging = Annotated[Window, Depends(_window)]
Slicing = Annotated[Slice, Depends(_slice)]
IdempotencyKey = Annotated[
    str | None, Header(description="A repeat with this key does nothing new.")
]
