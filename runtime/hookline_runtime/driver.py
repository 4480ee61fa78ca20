"""Drives one leased session: a step, a commit, and again, until the session rests."""

import time
from functools import partial

import structlog
from structlog.contextvars import bind_contextvars

from hookline.core import clock
from hookline.core.actions import LateResult
from hookline.core.deliveries import Firing
from hookline.core.errors import Unavailable
from hookline.core.events import DecisionOpened, Dropped, Failure, Finished, Waiting
from hookline.core.family import Report
from hookline.core.inbox import DROPS, Act, Answer, Cancel, Input
from hookline.core.sessions import Changes, Session
from hookline.core.snapshots import File, OpenStep, Status
from hookline.store.sessions.leases import Claim, Lessee
from hookline.store.sql import codecs
from hookline.telemetry import metrics, traces
from hookline_deployments.versions.version import Version
from hookline_runtime.chat_replies import follow_thread, is_intruder, order_replies
from hookline_runtime.final_letters import order_endings
from hookline_runtime.performing.children import Children, pass_on, report_to_parent
from hookline_runtime.performing.holdups import Holdups
from hookline_runtime.performing.journal import Acted, Diverged, Interrupted, Journal, Suspended
from hookline_runtime.performing.performer import Performer
from hookline_runtime.performing.script_performer import ScriptPerformer
from hookline_runtime.programs import Program, program_for
from hookline_runtime.resources import Resources

_PARKS = (Waiting, DecisionOpened)

log = structlog.get_logger()


class Driver:
    def __init__(self, resources: Resources, lessee: Lessee, claim: Claim) -> None:
        self._resources = resources
        self._lessee = lessee
        self._claim = claim
        self._session = claim.session
        self._version: Version | None = None
        self._journal: Journal | None = None
        self._shield = resources.shield_for(claim.session)
        self._awake_since = time.monotonic()
        """A time limit counts from here, so that no wait and no outage uses it up."""

    async def drive(self) -> None:
        """An outage ends this with nothing written, and the session is claimed again later."""
        session, held, ids = self._session, True, dict[str, str | None]()
        while held and not self._resources.stopping.is_set():
            if await self._resources.store.admission_states.hold(self._claim):
                break
            if self._claim.inputs or not ids:
                ids = self._label_logs()
            started = time.perf_counter()
            with traces.span("step", "INTERNAL", parent=session.snapshot.trace, **ids):
                held = await self._step_and_commit()
            metrics.STEP_SECONDS.observe(time.perf_counter() - started)
        if self._claim.is_lost:
            log.warning("step dropped: the session was cancelled or taken over")

    def _label_logs(self) -> dict[str, str | None]:
        session, delivery = self._session, self._session.delivery
        for act, _, item in self._claim.inputs:
            if isinstance(item, Firing) and act not in DROPS:
                delivery, session.snapshot.trace = item.delivery, item.trace
        ids = {"session": session.id, "delivery": delivery, "workflow": session.workflow}
        bind_contextvars(**ids)
        return ids

    async def _step_and_commit(self) -> bool:
        try:
            await self._step()
            return await self._conclude()
        except Interrupted:
            return False
        except Unavailable:
            raise
        except Exception as error:
            log.exception("step crashed")
            await self._give_up(error)
            return await self._conclude()

    async def _conclude(self) -> bool:
        session = self._session
        report_to_parent(session)
        if session.snapshot.thread and not session.snapshot.is_working:
            await self._shield.watch(session)
            await order_replies(session, self._shield)
        if not session.snapshot.in_turn:
            current = self._resources.environments.latest(session.environment)
            order_endings(session, (current, self._version))
        return await self._commit()

    async def _commit(self) -> bool:
        session, changes = self._session, self._session.changes
        await self._shield.before_commit(session)
        held = await self._resources.store.leases.commit(self._lessee, self._claim)
        for event in () if self._claim.is_lost else map(session.log.get, changes.events):
            if isinstance(event, Finished):
                metrics.TURNS.labels(session.environment, session.workflow, event.status).inc()
                tell = log.warning if event.status in (Status.FAILED, Status.REJECTED) else log.info
                tell("turn finished", status=event.status, error=event.error and event.error.code)
            elif isinstance(event, _PARKS):
                log.info("session parked", status=session.snapshot.status, state=event.state)
        return held

    async def _commit_midway(self) -> None:
        if not await self._commit():
            raise Interrupted

    async def _step(self) -> None:
        session, inputs = self._session, self._claim.inputs
        session.now = clock.now()
        await self._load_journal()
        was_running = session.snapshot.status is Status.RUNNING
        for taken in inputs:
            self._awake_since = time.monotonic()
            await self._take(taken)
        if was_running and self._journal and session.snapshot.status is not Status.RUNNING:
            await (await self._program(session)).hand_off()
        if not session.snapshot.is_working:
            return
        # An input shares its commit with the first step, unless that may take a while.
        if not inputs or (await self._program(session)).is_quick():
            await self._run_program()

    async def _run_program(self) -> None:
        session = self._session
        # A parked session only speaks, and that is no part of the step that it is parked in.
        is_aside = session.snapshot.park is not None
        journal = self._fresh_journal() if is_aside or not self._journal else self._journal
        if not journal.entries:
            journal.step.began, journal.step.seq = session.now, session.snapshot.seq
        working = session.working_copy()
        working.now, journal.cursor = journal.step.began, 0
        try:
            await (await self._program(working, journal)).step()
            journal.expect_no_more()
        except Suspended:
            self._journal = journal
        except Diverged:
            self._journal, session.now = journal, clock.now()
            Holdups(
                session, journal, await self._pinned(), self._resources.store
            ).ask_about_replay()
        else:
            session.adopt(working)
            if not is_aside:
                journal.close()
                self._journal = None

    async def _take(self, taken: Input) -> None:
        session, act, item = self._session, taken.act, taken.item
        session.snapshot.is_gated |= isinstance(item, Firing) and item.is_gated
        if isinstance(item, Firing) and act not in DROPS:
            if is_intruder(session, item):
                act = Act.IGNORE
            else:
                follow_thread(session, item)
                if item.notify and item.notify not in session.snapshot.notify:
                    session.snapshot.notify.append(item.notify)
        if isinstance(item, Cancel):
            if session.snapshot.in_turn and item.failure:
                await self._fail_turn(item.failure)
            elif session.snapshot.in_turn:
                await self._end_turn(
                    Status.CANCELLED, Failure("cancelled", f"cancelled by {item.by}")
                )
        elif isinstance(item, Report):
            session.snapshot.usage += item.usage
            if self._journal and self._children().take_report(item):
                if item.status is Status.CANCELLED:
                    await (await self._holdups()).note_writes_of(item.child)
                await self._children().tend()
            elif item.child in session.snapshot.crew:
                if item.status is Status.CANCELLED:
                    await (await self._holdups()).note_writes_of(item.child)
                (await self._program(session)).take(act, item)
        elif isinstance(item, LateResult):
            if not (self._journal and (await self._holdups()).take_late_result(item)):
                late = Acted(item.tool, item.shown, "completed", item.result, item.key)
                session.record(late.as_event())
        elif isinstance(item, Firing) and act in DROPS:
            self._drop(act, item)
        elif isinstance(item, Firing) and act is Act.RESUME and self._journal:
            self._children().pass_down(item)
            await self._children().tend()
        elif isinstance(item, Answer) and act is Act.DECIDE and self._journal:
            await (await self._holdups()).take_answer(item)
            self._journal = self._journal if session.snapshot.step else None
        elif act is not Act.DISCARD:
            # A turn runs on the version that routed the firing which opened it.
            version = item.version if isinstance(item, Firing) and act is Act.OPEN else None
            (await self._program(session, version=version)).take(act, item)

    def _drop(self, act: Act, firing: Firing) -> None:
        session = self._session
        if act is Act.RETURN and session.parent:
            pass_on(session, firing, session.parent)
        elif act is Act.EXPIRE:
            log.warning("firing expired", delivery=firing.delivery)
            session.record(Dropped(firing.trigger, firing.delivery, "expired"))
        else:
            session.record(Dropped(firing.trigger, firing.delivery, "ignored"))

    async def _end_turn(self, status: Status, error: Failure) -> None:
        session = self._session
        if self._journal or session.snapshot.crew:
            await (await self._holdups()).cut_off()
            self._journal = None
        if (park := session.snapshot.park) and park.decision:
            session.changes.withdrawn.append(park.decision)
        session.finish(status, error)

    async def _give_up(self, error: Exception) -> None:
        """Undoes the step and fails the turn, so that one bad step cannot repeat for ever."""
        session, committed = self._session, codecs.SNAPSHOT.decode(self._claim.committed)
        session.log = {seq: event for seq, event in session.log.items() if seq <= committed.seq}
        committed.is_gated, committed.thread = session.snapshot.is_gated, session.snapshot.thread
        committed.notify = session.snapshot.notify
        session.snapshot, session.changes, self._journal = committed, Changes(), None
        await self._load_journal()
        acts = {taken.act for taken in self._claim.inputs}
        if committed.park and committed.park.decision and acts <= {Act.REPLY, *DROPS}:
            # Only a reply went wrong. People still hold links to the decision.
            session.park(committed.park)
            return
        if not committed.in_turn:
            session.open_turn(committed.version, committed.state)
        reason = f"Hookline could not run this step ({type(error).__name__}). See the server's log."
        await self._fail_turn(Failure("turn-error", reason))

    async def _fail_turn(self, error: Failure) -> None:
        sessions = self._resources.store.sessions
        if children := await sessions.unfinished_children(self._session.id):
            await sessions.cancel_children(list(children), "its parent's failure")
        await self._end_turn(Status.FAILED, error)

    async def _load_journal(self) -> None:
        session = self._session
        if session.snapshot.step and not self._journal:
            stored = await self._resources.store.sessions.journal(session.id)
            self._journal = Journal(session, session.snapshot.step, stored)

    def _fresh_journal(self) -> Journal:
        return Journal(
            self._session,
            OpenStep(self._claim.steps, self._session.now, self._session.snapshot.seq),
            [],
        )

    def _children(self) -> Children:
        assert self._journal
        return Children(self._session, self._journal, self._read_file)

    async def _read_file(self, file: File) -> bytes:
        return await self._resources.store.sessions.content(self._session.id, file.digest)

    async def _holdups(self) -> Holdups:
        journal = self._journal or self._fresh_journal()
        return Holdups(self._session, journal, await self._pinned(), self._resources.store)

    async def _pinned(self, id: str | None = None) -> Version:
        id = id or self._session.snapshot.version
        if self._version is None or self._version.id != id:
            self._version = (await self._resources.environments.pinned(id)).check_whole()
        return self._version

    async def _program(
        self, session: Session, journal: Journal | None = None, version: str | None = None
    ) -> Program:
        pinned, journal = await self._pinned(version), journal or self._fresh_journal()
        performer = Performer(
            self._resources, self._claim, pinned, journal, session,
            self._commit_midway, self._shield, self._awake_since,
        )  # fmt: skip
        for_script = partial(
            ScriptPerformer, self._resources, pinned, self._session, session,
            self._shield, performer.recall_forgotten,
        )  # fmt: skip
        return program_for(session, pinned, performer, for_script)
