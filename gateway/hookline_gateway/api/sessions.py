"""Starting, reading, writing to and cancelling sessions."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any, Literal

import structlog
from fastapi import Depends, Query
from pydantic import Field

from hookline.core.access import Principal
from hookline.core.decisions import is_among
from hookline.core.deliveries import Delivery
from hookline.core.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Unavailable,
)
from hookline.core.ids import is_trial
from hookline.core.letters import Addressee
from hookline.core.snapshots import AT_REST, FINISHED, Status
from hookline.definitions.workflow import MANUAL
from hookline.store.sessions.families import unknown_session
from hookline.store.sessions.sessions import SessionRecord
from hookline.store.sql.pages import Page
from hookline.telemetry import traces
from hookline_deployments.config.config import Config
from hookline_deployments.routing.calls import DirectFiring
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, may_see, needs
from hookline_gateway.api.parameters import (
    Current,
    IdempotencyKey,
    Paging,
    TheCredential,
    TheGateway,
    Who,
)
from hookline_gateway.auth.credentials import CONFIRM_SECONDS
from hookline_gateway.gateway import Gateway

MAX_WAIT_SECONDS = 300
SETTLE_SECONDS = 5

router = api_router("sessions")
log = structlog.get_logger()


class Notify(views.Body):
    channel: str
    to: str | None = None
    """For mail and direct messages. By default the key's owner."""

    def addressee(self, config: Config, who: Principal) -> Addressee:
        if who.confined_to and self.to and not is_among(self.to, [who.name]):
            raise Forbidden("the role caller can have only its own owner told")
        channel = config.channels.get(self.channel)
        is_personal = channel and channel.audience in ("mail", "direct")
        return config.addressee(self.channel, self.to or (who.name if is_personal else None))


class MessageRequest(views.Body):
    trigger: Annotated[str, Field(min_length=1, max_length=500)] = MANUAL
    variables: dict[str, Any] | None = None
    """For a script, its `args`."""
    message: str | None = None
    """For a pipeline, its input."""
    notify: str | Notify | None = None
    """A channel that is told how the turn ends."""

    def call(self, version: Version, who: Principal, idempotency_key: str | None) -> DirectFiring:
        notify = Notify(channel=self.notify) if isinstance(self.notify, str) else self.notify
        return DirectFiring(
            who.name, self.trigger, self.variables or {}, self.message, idempotency_key,
            who.confined_to is not None, notify.addressee(version.config, who) if notify else None,
        )  # fmt: skip


class StartRequest(MessageRequest):
    key: str | int | None = None
    """Starts with one key share a session. The role `caller` has keys of its own."""


@router.post("/workflows/{slug}/sessions", status_code=201)
@needs("caller")
async def start_session(
    slug: str,
    body: StartRequest,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Session:
    """Starts a session or, with a `key` in use, reaches that one.

    422 for a bad input, and 409 when the workflow takes no new sessions.
    """
    call = body.call(version, who, idempotency_key)
    return await fire(gateway, call.start(version, version.slug_for(slug), body.key))


@router.post("/sessions/{id}/messages")
@needs("caller")
async def send_message(
    id: str,
    body: MessageRequest,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Session:
    """Ends a wait, gets a reply while a decision is open, or opens the next turn.

    409 for a child that has finished.
    """
    record = await find_session(gateway, who, id)
    id, slug, finished = record.session.id, record.session.workflow, record.status in FINISHED
    if not ((body.message or "").strip() or body.variables or "trigger" in body.model_fields_set):
        raise Invalid("give a `message`, `variables` or a `trigger`")
    if finished and record.parent:
        raise Conflict(f"{id} has finished, and a sub-workflow has one turn. Write to its parent.")
    # A parked session outlives its workflow's removal, and a trial stays on its snapshot.
    own = record.session.snapshot.version
    if is_trial(own) or (slug not in version.bundles and not finished):
        version = await gateway.environments.pinned(own)
    return await fire(
        gateway,
        body.call(version, who, idempotency_key).to_session(version, slug, id, opens_turn=finished),
    )


async def fire(gateway: Gateway, delivery: Delivery) -> views.Session:
    with traces.span("call", "SERVER", environment=delivery.environment):
        receipt = await gateway.stream.publish(delivery)
    log.info("call accepted", delivery=receipt.delivery, sessions=receipt.sessions)
    # The firing is safe from here on, so a slow or absent database must not turn it into a 503.
    with suppress(Unavailable):
        if admitted := await gateway.stream.admitted(delivery, receipt):
            for refusal in admitted.rejections:
                raise Conflict(refusal.reason)
            [id] = admitted.sessions
            with suppress(NotFound):
                return views.Session.of(await gateway.store.sessions.get(delivery.environment, id))
            # Not a 404, which would say that nothing had run.
            raise Conflict(f"this call was made before, and its session {id} has been purged")
    return views.Session.expected(delivery.firings[0])


@router.post("/sessions/{id}/cancel")
@needs("caller")
async def cancel_session(id: str, gateway: TheGateway, version: Current, who: Who) -> views.Session:
    """Ends the turn, with its children, timer and open decision, and answers with that turn.

    409 once the session has finished.
    """
    sessions, environment = gateway.store.sessions, version.environment
    if not await may_see(gateway, who, id):
        raise unknown_session(id)
    with suppress(NotFound):
        id = (await sessions.get(environment, id)).session.id
    turn = await sessions.cancel(environment, id, who)
    await sessions.wait(environment, id, AT_REST, SETTLE_SECONDS)
    # Firings that were waiting may have opened later turns by now.
    if (record := await sessions.get(environment, id)).session.snapshot.turn > turn:
        record = await sessions.after_turn(environment, id, turn)
    return views.Session.of(record)


async def _matching(
    gateway: TheGateway,
    version: Current,
    who: Who,
    window: Paging,
    workflow: str | None = None,
    status: Status | None = None,
    key: str | None = None,
    parent: Annotated[str | None, Query(description="Only this session's children.")] = None,
    roots: Annotated[bool, Query(description="Only those with no parent.")] = False,
    attribute: Annotated[
        list[str] | None, Query(max_length=10, description="`name=value`. All must match.")
    ] = None,
) -> Page[SessionRecord]:
    pairs = [pair.partition("=") for pair in attribute or ()]
    if not all(sign for _, sign, _ in pairs):
        raise Invalid("write an attribute as name=value")
    return await gateway.store.sessions.page(
        version.environment,
        window,
        [(name, value) for name, _, value in pairs],
        who.confined_to,
        only_roots=roots,
        workflow=workflow,
        status=status,
        key=key,
        parent=parent,
    )


Matching = Annotated[Page[SessionRecord], Depends(_matching)]


@router.get("/sessions")
@needs("viewer", "caller")
async def list_sessions(found: Matching) -> views.Page[views.Session]:
    """Sessions, newest first. `roots` leaves children out, and `attribute` is `name=value`."""
    return views.Page(items=[*map(views.Session.of, found.items)], next=found.next)


@router.get("/sessions/{id}")
@needs("viewer", "caller")
async def get_session(
    id: str,
    gateway: TheGateway,
    version: Current,
    who: Who,
    credential: TheCredential,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="In seconds.")] = 0,
    until: Literal["rest", "finished"] = "rest",
    turn: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> views.Session:
    """A session or, with `turn`, the session as that turn left it.

    `wait` holds the answer for up to that many seconds, until the session is neither `queued` nor
    `running` or, with `until=finished`, until it has finished.
    """
    sessions, environment = gateway.store.sessions, version.environment
    statuses, time = FINISHED if until == "finished" else AT_REST, asyncio.get_running_loop().time
    deadline, has_come = time() + wait, False
    while not (has_come or gateway.store.signals.stopping) and (left := deadline - time()) > 0:
        seconds = min(left, CONFIRM_SECONDS)
        has_come = await sessions.wait(environment, id, statuses, seconds, who.confined_to)
        await credential.confirm()
    if not await may_see(gateway, who, id):
        raise unknown_session(id)
    if turn:
        return views.Session.of(await sessions.after_turn(environment, id, turn))
    # In this order, so that a firing which is just being released is found in one place or both.
    is_known = await sessions.status(environment, id) is not None
    if not is_known and (firing := await sessions.held_firing(environment, id)):
        return views.Session.expected(firing)
    return views.Session.of(await sessions.get(environment, id))
