"""Performs the effects of one run of a step, or answers them from its journal."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from hookline.core import clock
from hookline.core.actions import (
    Action,
    ActionFailed,
    Asker,
    Download,
    Exchange,
    OutcomeUnknown,
    Prepared,
    Result,
    ToolSpec,
    ToolUse,
)
from hookline.core.decisions import Question
from hookline.core.events import Event
from hookline.core.family import Report
from hookline.core.ids import child_id, derived_id
from hookline.core.scripts import Script, ScriptOutcome, ToolHost
from hookline.core.sessions import Session
from hookline.core.snapshots import File, Holdup
from hookline.core.values import digest_of, to_json
from hookline.definitions.governance.tool_names import DOWNLOAD, prefix_of
from hookline.store.sessions.leases import Claim
from hookline.telemetry import metrics, traces
from hookline_deployments.versions.version import Version
from hookline_runtime.effects import (
    CHILDREN_AT_ONCE,
    MODEL_FAILURES,
    Delegation,
    Mocked,
    ModelAnswer,
    ModelFailed,
    ModelRequest,
    ModelTimedOut,
    OutOfTime,
    Value,
)
from hookline_runtime.models.spend import CapReached, Meter
from hookline_runtime.performing import fingerprints
from hookline_runtime.performing.attempts import EarlierAttempts, read_attempts
from hookline_runtime.performing.children import Children
from hookline_runtime.performing.holdups import Holdups
from hookline_runtime.performing.journal import (
    Acted,
    Asked,
    Consulted,
    Delegated,
    Journal,
    Suspended,
)
from hookline_runtime.performing.writes import Write
from hookline_runtime.privacy.shield import Shield
from hookline_runtime.resources import Resources

_TIME_IS_UP = "the step's time is up"

Sent = TypeVar("Sent", bound=Action)


class Performer:
    def __init__(
        self,
        resources: Resources,
        claim: Claim,
        version: Version,
        journal: Journal,
        working: Session,
        commit: Callable[[], Awaitable[None]],
        shield: Shield,
        awake_since: float,
    ) -> None:
        """`commit` stores the claim's session, which is as the step found it."""
        self._shield = shield
        self._awake_since = awake_since
        self._resources = resources
        self._claim = claim
        self._session = claim.session
        self._version = version
        self._journal = journal
        self._working = working
        self._commit = commit
        self._scripts = self._calls = 0

    async def ask_model(self, request: ModelRequest) -> ModelAnswer:
        journal = self._journal
        entry = journal.recall(Asked, request.model)
        entry = entry or journal.append(await self._ask(request), request.model)
        self._working.now = entry.at
        if entry.answer is None:
            assert entry.failure
            raise MODEL_FAILURES[entry.failure[0]](entry.failure[1])
        self._working.snapshot.usage += entry.answer.usage
        return entry.answer

    async def window(self, model: str) -> int:
        return await self._resources.models.window(self._version, model)

    async def run_script(self, script: Script, host: ToolHost) -> ScriptOutcome:
        self._scripts += 1
        seed = self._derived("seed", str(self._scripts))
        if self._resources.staging:
            # The same in every run of a case, or no recording would hold.
            seed = digest_of([self._session.id, self._journal.step.seq, self._scripts])
        return await self._resources.sandbox.run(
            script, host, seed=int(seed[-15:], 16), now=lambda: self._working.now
        )

    async def describe_tools(self, granted: Mapping[str, str | None]) -> list[ToolSpec]:
        return await self._resources.outside.describe(self._version, granted)

    async def perform(self, action: Action) -> Result:
        journal = self._journal
        mark = fingerprints.of_action(action)
        entry = journal.recall(Acted, mark) or journal.append(Acted(_label(action)), mark)
        if entry.status in ("unsent", "unknown"):
            await self._act(action, entry)
        self._working.now = entry.at
        if entry.key or isinstance(action, ToolUse | Download):
            event = entry.as_event()
            if isinstance(action, ToolUse):
                event.exchange = await self._keep_exchange(action, entry)
            self._working.record(event)
        if entry.status == "failed":
            raise ActionFailed(entry.result.text)
        return entry.result

    async def mocked(self, use: ToolUse) -> Mocked | None:
        if not (staging := self._resources.staging):
            return None
        self._calls += 1
        real = ToolUse(use.tool, await self.reveal(use.arguments), use.connection)
        return staging.answer(self._derived("call", str(self._calls), digest_of(use)), real)

    def date(self) -> int:
        staging = self._resources.staging
        return self._working.now if staging is None or staging.date is None else staging.date

    async def was_sent_earlier(self, message: dict[str, Any]) -> bool:
        return (earlier := await self._precedents()) is not None and message in earlier.messages

    async def seek_consent(self, question: Question) -> str | None:
        journal, mark = self._journal, fingerprints.of_consent(question)
        entry = journal.recall(Consulted, mark) or journal.append(Consulted(), mark)
        if not entry.is_answered:
            self._holdups().put(Holdup("tool", entry.position), question)
            raise Suspended
        self._working.now = entry.at
        return entry.refusal

    def start_child(self, delegation: Delegation) -> str:
        session, mark = self._session, fingerprints.of_child(delegation)
        if entry := self._journal.recall(Delegated, mark):
            return entry.child
        added = self._working.changes.contents
        handed = (file.digest for file in delegation.files.values())
        session.changes.contents |= {each: added[each] for each in handed if each in added}
        session.snapshot.children += 1
        child = child_id(session.id, session.snapshot.children)
        return self._journal.append(Delegated(child, delegation), mark).child

    async def await_children(
        self, children: list[str], at_once: int = CHILDREN_AT_ONCE
    ) -> list[Report]:
        known = {e.child: e for e in self._journal.entries if isinstance(e, Delegated)}
        entries = [known[child] for child in children]
        if not all(entry.has_finished for entry in entries):
            await self.recall_forgotten()
            await self._shield.watch(self._working)
            self._session.now = clock.now()
            await Children(self._session, self._journal, self.read_file).tend(at_once)
            raise Suspended
        self._working.now = max(self._working.now, *(entry.at for entry in entries))
        return [entry.report for entry in entries if entry.report]

    async def learn(self, text: str) -> None:
        await self._shield.learn(text)

    async def mask(self, text: str) -> str:
        await self._shield.watch(self._working)
        return await self._shield.mask(text)

    async def reveal(self, value: Value, destination: str | None = None) -> Value:
        return await self._shield.reveal(value, destination)

    async def as_sent(self, use: Sent) -> Sent:
        await self._shield.watch(self._working)
        return await self._shield.outgoing(use)

    async def read_file(self, file: File, of: str | None = None) -> bytes:
        for session in (self._working, self._session):
            if file.digest in session.changes.contents:
                return session.changes.contents[file.digest]
        return await self._resources.store.sessions.content(of or self._session.id, file.digest)

    async def read_log(self) -> list[Event]:
        working = self._working
        length = working.snapshot.seq
        if len(working.log) < length:
            stored = await self._resources.store.sessions.events(working.id, after=0, limit=length)
            working.log = stored | working.log
        unseen = range(self._journal.step.seq + 1, self._session.snapshot.seq + 1)
        return [working.log[seq] for seq in range(1, length + 1) if seq not in unseen]

    async def _ask(self, request: ModelRequest) -> Asked:
        meter = Meter(self._resources.store.budgets, self._claim, self._version.config)
        await self._shield.watch(self._working)
        model = self._version.config.models.get(request.model)
        request = await self._shield.for_model(request, model)
        try:
            if (seconds := self._seconds_left()) is not None:
                if not seconds:
                    raise ModelTimedOut
                request = replace(request, timeout=math.ceil(seconds * 1000))
            entry = Asked(await self._resources.models.ask(self._version, request, meter))
        except ModelFailed as failure:
            if seconds is not None and isinstance(failure, ModelTimedOut):
                failure = OutOfTime(f"it took more than {self._time_limit // 1000} s")
            entry = Asked(failure=(failure.kind, str(failure)))
        except CapReached as cap:
            if request.is_optional:
                raise ModelFailed("a spend cap is reached") from None
            self._holdups().ask_about_spend(cap)
            raise Suspended from None
        entry.at = clock.now()
        return entry

    async def _act(self, action: Action, entry: Acted) -> None:
        session, started = self._session, time.perf_counter()
        asker = Asker(
            session.environment, session.workflow, session.id, session.snapshot.state or ""
        )
        key = self._derived("key", str(entry.position), entry.fingerprint)
        self._journal.touch(entry)
        try:
            with traces.span("outside call", "CLIENT", tool=entry.tool):
                if entry.status == "unsent" and self._seconds_left() == 0:
                    raise ActionFailed(_TIME_IS_UP)
                sent = await self.as_sent(action)
                prepared = await self._resources.outside.prepare(self._version, sent, asker)
                await self._send(prepared, entry, key, action)
        except (ActionFailed, OutcomeUnknown) as failure:
            # Whatever stands in the way now, a write that was sent before remains in doubt.
            if entry.status == "unsent":
                entry.status, entry.result, entry.at = "failed", Result(str(failure)), clock.now()
        kind = "write" if entry.key else "read"
        metrics.CALL_SECONDS.labels(kind, entry.status).observe(time.perf_counter() - started)
        if entry.status == "unknown":
            self._journal.touch(entry)
            self._holdups().ask_about_write(entry)
            raise Suspended

    async def _send(self, prepared: Prepared, entry: Acted, key: str, action: Action) -> None:
        entry.shown = prepared.shown
        if prepared.writes or entry.key:
            if entry.key is None and await self._answer_from_earlier_attempt(entry):
                return
            await self.recall_forgotten()
            entry.key = prepared.key or key
            self._session.snapshot.has_written = self._working.snapshot.has_written = True
            save = partial(self._save, entry)
            async with self._resources.write_turns[self._session.environment, _destination(action)]:
                write = Write(self._resources, self._session.id, entry, save)
                await write.make(prepared, self._seconds_left())
            return
        try:
            result = await asyncio.wait_for(prepared.send(key), self._seconds_left())
        except TimeoutError:
            raise ActionFailed(_TIME_IS_UP) from None
        entry.result, entry.status = await self._shield.incoming(action, result), "completed"
        entry.at = clock.now()

    async def _keep_exchange(self, use: ToolUse, entry: Acted) -> str:
        arguments, has_failed = await self.reveal(use.arguments), entry.status == "failed"
        exchange = Exchange(use.tool, arguments, entry.result.text, has_failed, bool(entry.key))
        return self._working.keep(to_json(exchange).encode()).digest

    async def _answer_from_earlier_attempt(self, entry: Acted) -> bool:
        earlier = await self._precedents()
        if same := earlier and earlier.answering(await self._shield.mask_call(entry.shown)):
            entry.status, entry.result, entry.key = "completed", Result(same.text), same.key
            entry.at = clock.now()
        return bool(same)

    async def _precedents(self) -> EarlierAttempts | None:
        if not ((lineage := self._session.snapshot.lineage) and lineage.earlier_attempts):
            return None
        sessions = self._resources.store.sessions
        earlier = await read_attempts(sessions, lineage.earlier_attempts, await self.read_log())
        return earlier._replace(writes=[], children=[]) if lineage.has_recalled else earlier

    @property
    def _time_limit(self) -> int:
        lineage = self._session.snapshot.lineage
        return (lineage and lineage.time_limit) or 0

    def _seconds_left(self) -> float | None:
        if not self._time_limit:
            return None
        return max(self._awake_since + self._time_limit / 1000 - time.monotonic(), 0)

    async def _save(self, entry: Acted) -> None:
        self._journal.touch(entry)
        self._journal.stage()
        await self._commit()

    async def recall_forgotten(self) -> None:
        """Suspends the step while there are writes that the workflow may repeat unawares."""
        earlier, lineage = await self._precedents(), self._session.snapshot.lineage
        if earlier and lineage and (earlier.writes or earlier.children):
            for write in earlier.writes:
                self._holdups().note_write(write)
            for child in earlier.children:
                await self._holdups().note_writes_of(child)
            lineage.has_recalled = True
        if self._session.snapshot.forgotten or self._session.snapshot.has_used_approval:
            self._holdups().ask_about_forgotten()
            raise Suspended

    def _holdups(self) -> Holdups:
        self._session.now = clock.now()
        return Holdups(self._session, self._journal, self._version, self._resources.store)

    def _derived(self, prefix: str, *parts: str) -> str:
        """The same in every run of this step, and in no other step of any session."""
        return derived_id(prefix, self._session.incarnation, str(self._journal.step.number), *parts)


def _destination(action: Action) -> str:
    if isinstance(action, ToolUse):
        return action.connection or prefix_of(action.tool)
    return _label(action)


def _label(action: Action) -> str:
    if isinstance(action, ToolUse):
        return action.tool
    return DOWNLOAD if isinstance(action, Download) else str(action.__struct_config__.tag)
