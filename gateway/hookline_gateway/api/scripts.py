"""Checking, starting, steering and resuming script workflows."""

import time
from contextlib import suppress
from typing import Annotated, Any

from msgspec import structs
from pydantic import Field

from hookline.core.access import Principal, covers
from hookline.core.deliveries import Delivery
from hookline.core.errors import Conflict, Forbidden, Invalid, NotFound
from hookline.core.events import AgentCalled, Launched
from hookline.core.ids import is_trial
from hookline.core.launches import (
    INLINE,
    MAX_CONCURRENCY,
    OWN_LOOP,
    Command,
    Control,
    Launch,
    Origin,
)
from hookline.core.snapshots import FINISHED
from hookline.core.texts import excerpt
from hookline.core.values import digest_of, to_json
from hookline.definitions import ready
from hookline.definitions.reading.problems import suggest
from hookline.definitions.script_files import BadScript, read_script
from hookline.definitions.workflow import MANUAL
from hookline.services.harnesses import read_harnesses
from hookline.store.access import audit
from hookline.store.sessions.sessions import SessionRecord
from hookline_deployments.routing.calls import DirectFiring
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, needs
from hookline_gateway.api.parameters import Current, IdempotencyKey, TheGateway, Who
from hookline_gateway.api.progress import is_paused, last_turn
from hookline_gateway.api.sessions import fire
from hookline_gateway.gateway import Gateway

STOP_SECONDS = 30

router = api_router("scripts")


class LintRequest(views.Body):
    source: str


class LintResult(views.View):
    valid: bool
    meta: dict[str, Any] | None = None
    """Null unless it is valid."""
    error: str | None = None
    """It begins with `meta:` or `body:`."""


class ScriptRequest(views.Body):
    """All but `args`, and the `name` of a published script, need the role author."""

    name: str | None = None
    """A published script, or one that comes with Hookline."""
    source: str | None = None
    """A script's text, in place of `name`."""
    path: str | None = None
    """Where `source` lies. Only a run with no server reads child scripts from there."""
    args: Any = None
    budget: Annotated[float, Field(gt=0, le=1e15)] | None = None
    """In tokens, of input and output."""
    concurrency: int | None = None
    """It is held between 1 and 16."""
    harness: str | None = None
    """One that the operator has enabled, or `model` for Hookline's own loop."""

    def over(self, launch: Launch) -> Launch:
        given = self.model_dump(include={"budget", "concurrency", "harness"}, exclude_none=True)
        if "args" in self.model_fields_set:
            given["args"] = to_json(self.args)
        if self.concurrency is not None:
            given["concurrency"] = min(max(self.concurrency, 1), MAX_CONCURRENCY)
        return structs.replace(launch, **given)

    def script(self, version: Version, slug: str) -> tuple[str, str | None]:
        """The workflow that it runs as, and its source unless that is the published one."""
        if (self.name is None) == (self.source is None):
            raise Invalid("give either a `name` or a `source`")
        if self.source is not None:
            return slug, read_script(self.source).source
        if bundle := version.bundles.get(name := version.slug_for(self.name or "")):
            if not bundle.script:
                raise Invalid(f"{name} is a {bundle.kind}, and not a script")
            return name, None
        if source := ready.source_of(name):
            return INLINE, source
        known = [*(slug for slug, each in version.bundles.items() if each.script), *ready.NAMES]
        raise NotFound(f"there is no script {excerpt(name)!r}. {suggest(name, known)}")


class ResumeRequest(ScriptRequest):
    """All that is left out is as it was in the run that is resumed."""

    rerun_failures: bool = False
    """Whether calls that gave null, for want of attempts, are made again."""


class ControlRequest(views.Body):
    command: Command
    agent: str | None = None
    """Such as `a3`, for `stop-agent` and `restart-agent`."""
    reason: Annotated[str, Field(max_length=1000)] | None = None


@router.post("/scripts/lint")
@needs("viewer", "caller")
def lint_script(body: LintRequest) -> LintResult:
    """Checks a script's `meta` and compiles the rest. Nothing runs."""
    try:
        return LintResult(valid=True, meta=read_script(body.source).meta)
    except BadScript as fault:
        return LintResult(valid=False, error=str(fault))


@router.post("/scripts/sessions", status_code=201)
@needs("caller")
async def start_script(
    body: ScriptRequest,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Session:
    """Starts a script, by its name or from its text."""
    slug, source = body.script(version, INLINE)
    launch = body.over(Launch(source, body.path))
    delivery = await _checked(gateway, version, who, slug, launch, idempotency_key)
    return await fire(gateway, delivery)


@router.post("/sessions/{id}/resume", status_code=201)
@needs("caller")
async def resume_script(
    id: str,
    body: ResumeRequest,
    gateway: TheGateway,
    version: Current,
    who: Who,
    idempotency_key: IdempotencyKey = None,
) -> views.Session:
    """Runs a script from its top as a new session, in which unchanged calls cost nothing.

    A run that has not finished is stopped first. A paused one, given an empty body, merely goes on.
    """
    sessions, record = gateway.store.sessions, await find_session(gateway, who, id)
    id, log = record.session.id, await last_turn(sessions, record.session)
    launched = next((each for each in log.values() if isinstance(each, Launched)), None)
    if record.parent or not launched:
        raise Conflict(f"only a script that has begun, and has no parent, can be resumed: not {id}")
    if record.status not in FINISHED and is_paused(log.values()) and not body.model_fields_set:
        await sessions.steer(who.environment, id, Control("resume", who.name), who)
        return views.Session.of(record)

    # Or a draft's script would go on as a real session, whose end fires deployments.
    if is_trial(own := record.session.snapshot.version):
        version = await gateway.environments.pinned(own)
    slug, launch = await _as_before(gateway, version, record, launched.asked)
    if body.name is not None or body.source is not None:
        slug, launch.source = body.script(version, slug)
        launch.path = body.path
    launch = body.over(structs.replace(launch, rerun_failures=body.rerun_failures))
    delivery = await _checked(gateway, version, who, slug, launch, idempotency_key)

    session = (await _stopped(gateway, who, record)).session
    launch.resumes = Origin(id, min(log), session.snapshot.seq)
    [firing] = delivery.firings
    # Or whoever started it could have another resume it, and then approve what it asks.
    firing.starters += session.snapshot.starters
    firing.files = {
        p: await sessions.content(id, f.digest) for p, f in session.snapshot.files.items()
    }
    return await fire(gateway, delivery)


@router.post("/sessions/{id}/control", status_code=202)
@needs("caller")
async def control_script(
    id: str, body: ControlRequest, gateway: TheGateway, who: Who
) -> views.Session:
    """Steers a script. Controls apply in order, within a moment. `stop` cancels other kinds."""
    sessions, record = gateway.store.sessions, await find_session(gateway, who, id)
    if body.command.endswith("-agent") != (body.agent is not None):
        raise Invalid("`stop-agent` and `restart-agent` need an `agent`, and the others take none")
    if not await _is_script(gateway, record):
        if body.command != "stop":
            raise Conflict(f"session {id} runs no script, so it can only be stopped")
        await sessions.cancel(who.environment, record.session.id, who)
        return views.Session.of(record)
    if body.agent is not None:
        log = (await last_turn(sessions, record.session)).values()
        if not any(isinstance(each, AgentCalled) and each.agent == body.agent for each in log):
            raise NotFound(f"this run has no agent {excerpt(body.agent)!r}. Ids are like a1.")
    control = Control(body.command, who.name, body.agent, body.reason)
    await sessions.steer(who.environment, record.session.id, control, who)
    return views.Session.of(record)


async def _is_script(gateway: Gateway, record: SessionRecord) -> bool:
    version = await gateway.environments.pinned(record.session.snapshot.version)
    bundle = version.runnables.get(record.session.workflow)
    return bundle is not None and bundle.kind == "script"


async def _as_before(
    gateway: Gateway, version: Version, record: SessionRecord, asked: Launch
) -> tuple[str, Launch]:
    """The same text, whatever has been published since."""
    slug = record.session.workflow
    then = (
        (await gateway.environments.pinned(record.session.snapshot.version)).runnables[slug].script
    )
    now = version.bundles[slug].script if slug in version.bundles else None
    source = asked.source or (then.source if then and then != now else None)
    return slug if now else INLINE, structs.replace(asked, source=source)


async def _checked(
    gateway: Gateway, version: Version, who: Principal, slug: str, launch: Launch, key: str | None
) -> Delivery:
    if not launch.is_as_published:
        if not covers(who.role, "author"):
            raise Forbidden(
                "a script that is not the published one, or a budget, concurrency or harness "
                f"of one's own, needs the role author, not {who.role}"
            )
        read_harnesses(gateway.environments.secrets.variables).check(launch.harness)
    is_capped = slug in version.config.spend or version.config.script(slug).budget
    if is_capped and launch.harness not in (None, OWN_LOOP):
        raise Invalid(f"{slug} has a cap, which cannot hold for a harness: it reports no usage")
    call = DirectFiring(who.name, MANUAL, {}, None, key, who.confined_to is not None)
    delivery = call.launch(version, slug, launch)
    if not launch.is_as_published:
        details = {"workflow": slug, "harness": launch.harness}
        details |= {"source": digest_of(launch.source)} if launch.source else {}
        entry = audit.Entry(who.environment, who, "launched", delivery.firings[0].session, details)
        await gateway.store.audit.note_ahead(entry)
    return delivery


async def _stopped(gateway: Gateway, who: Principal, record: SessionRecord) -> SessionRecord:
    """The run once it has ended, with every result that its agents had given."""
    sessions, id, turn = gateway.store.sessions, record.session.id, record.session.snapshot.turn
    if record.session.snapshot.in_turn:
        with suppress(Conflict):
            stop = Control("stop", who.name, reason="it was resumed as another session")
            await sessions.steer(who.environment, id, stop, who)
    deadline = time.monotonic() + STOP_SECONDS
    # Its status will not do, since a waiting firing may open the next turn at once.
    while (record := await sessions.after_turn(who.environment, id, turn)).session.snapshot.in_turn:
        if time.monotonic() > deadline:
            raise Conflict(f"session {id} has been told to stop, but has not yet. Try again.")
        await sessions.wait(who.environment, id, FINISHED, 0.5)
    return record
