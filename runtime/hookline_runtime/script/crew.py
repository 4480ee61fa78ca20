"""A script's agents: which may start, what each attempt comes to, and what a control does."""

from collections.abc import Mapping
from typing import Any, Literal

from hookline.core.cues import MAX_AGENTS, Call
from hookline.core.events import AgentCalled, AgentEnd, AgentEnded, Logged
from hookline.core.family import Report
from hookline.core.ids import derived_id
from hookline.core.launches import HARNESS_PREFIX, Control
from hookline.core.records import Record
from hookline.core.sessions import Session
from hookline.core.snapshots import FINISHED, Ancestor, Lineage
from hookline.core.texts import excerpt
from hookline.definitions import agents
from hookline.definitions.bundles import ARGS
from hookline_runtime.effects import Delegation
from hookline_runtime.harness.program import WORKTREE
from hookline_runtime.pipeline import BY_A_PERSON
from hookline_runtime.script import prompts, schemas
from hookline_runtime.script.effects import Doomed, Request, Run, ScriptEffects
from hookline_runtime.script.setting import Setting

MAX_RESTARTS = 3


class Work(Record):
    """Of a call that has had an attempt, and has no result yet."""

    attempts: list[str] = []
    is_live: bool = False
    """Whether the last of them is at work."""
    tries: int = 0
    """Since it was last restarted."""
    restarts: int = 0
    tokens: int = 0
    order: Literal["stop-agent", "restart-agent"] | None = None
    """Why its attempt is being cancelled."""


class Roster(Record):
    work: dict[str, Work] = {}
    counted: int = 0
    """How many calls have counted against the cap."""
    spent: int = 0
    is_paused: bool = False
    is_stopped: bool = False
    warned: list[str] = []


class Crew:
    def __init__(
        self, session: Session, roster: Roster, run: Run, setting: Setting, effects: ScriptEffects
    ) -> None:
        self._session = session
        self._roster = roster
        self._launched = run.launched
        self._setting = setting
        self._effects = effects
        self.waiting = dict(run.requests)
        self._second_prompts: dict[str, str] = {}

    def admit(self, request: Request) -> None:
        """A call that the script has just made."""
        call, roster = request.call, self._roster
        earlier = request.earlier_attempts
        self._session.record(AgentCalled(call.id, call.label, call.phase, request.key, earlier))
        if request.hit or roster.is_stopped:
            return
        if roster.counted >= MAX_AGENTS:
            self._end(call.id, "refused", reason=f"a run has at most {MAX_AGENTS:,} agents")
        elif fault := self._fault_of(call):
            self._end(call.id, "refused", reason=fault)
        else:
            roster.counted += 1

    def steer(self, control: Control) -> None:
        roster, agent = self._roster, control.agent or ""
        work = roster.work.get(agent)
        if control.command in ("pause", "resume"):
            roster.is_paused = control.command == "pause"
        elif control.command == "stop":
            roster.is_stopped = True
            for each in roster.work.values():
                each.order = "stop-agent"
        elif work and work.is_live:
            work.order = "stop-agent" if work.order == "stop-agent" else control.command
        elif control.command == "stop-agent" and agent in self.waiting:
            self._end(agent, "stopped", reason=f"stopped by {control.by}")

    async def hear(self, report: Report) -> None:
        crew = self._session.snapshot.crew
        if report.child not in crew:
            return
        agent, work = next(e for e in self._roster.work.items() if report.child in e[1].attempts)
        used = report.usage.input_tokens + report.usage.output_tokens
        work.tokens, self._roster.spent = work.tokens + used, self._roster.spent + used
        crew[report.child] = report.park
        if report.status in FINISHED:
            del crew[report.child]
            work.is_live = False
            if kept := report.returns.get(WORKTREE):
                self._say(f"{agent} has changed its worktree, which is kept at {kept}")
            await self._judge(self.waiting[agent].call, work, report)

    async def tend(self) -> None:
        """Answers the calls that need no agent, and starts those that have room."""
        roster, launched = self._roster, self._launched
        self._replay_hits()
        for agent, prompt in self._second_prompts.items():
            await self._start(self.waiting[agent], prompt)
        is_broke = launched.budget is not None and roster.spent >= launched.budget
        for agent, request in list(self.waiting.items()):
            if request.hit or (agent in roster.work and roster.work[agent].is_live):
                continue
            if roster.is_stopped:
                self._end(agent, "stopped", reason="the run was stopped")
            elif is_broke:
                spent = f"{roster.spent:,} of {launched.budget:,.0f} tokens"
                self._end(agent, "refused", reason=f"the run's budget is spent: {spent}")
            elif roster.is_paused or len(self._session.snapshot.crew) >= launched.concurrency:
                break
            else:
                await self._start(request, prompts.task_prompt(request.call))

    @property
    def unwanted(self) -> list[str]:
        """The children that a control has told to stop."""
        return [w.attempts[-1] for w in self._roster.work.values() if w.is_live and w.order]

    def _fault_of(self, call: Call) -> str | None:
        if call.isolation and not self._launched.harness:
            return "isolation: 'worktree' needs a harness. Hookline's own agents have no checkout"
        return None if call.schema is None else schemas.schema_fault(call.schema)

    def _replay_hits(self) -> None:
        """In the order in which they first came, on which later prompts may depend."""
        hits = sorted(
            (request.precedent.rank, agent, request.hit)
            for agent, request in self.waiting.items()
            if request.precedent and request.hit
        )
        for offset, (rank, agent, hit) in enumerate(hits):
            # What came next is a call that the script may make once it has these.
            if rank != hits[0][0] + offset:
                break
            self._end(agent, "cached", hit.result, hit.reason)

    async def _judge(self, call: Call, work: Work, report: Report) -> None:
        error, order, work.order = report.error, work.order, None
        if error is None:
            text = await self._effects.mask(report.text.strip())
            value, faults = (
                (text, []) if call.schema is None else schemas.read_reply(text, call.schema)
            )
            if not faults:
                self._end(call.id, "done", value)
                return
            reason = f"its reply does not fit the schema: {excerpt('; '.join(faults), 500)}"
            again = prompts.repair_prompt(call, text, faults)
        elif error.code in ("no-harness", "no-model"):
            raise Doomed(error)
        else:
            reason, again = error.reason, prompts.task_prompt(call)
        if error and error.code == "cancelled" and call.isolation:
            name = self._worktree_of(call, work)
            self._say(f"If {call.id} has changed its worktree, `git worktree list` has it: {name}")

        if order == "restart-agent" and work.restarts >= MAX_RESTARTS:
            self._end(
                call.id, "error", reason=f"an agent is restarted {MAX_RESTARTS} times at most"
            )
        elif order == "restart-agent":
            work.restarts, work.tries = work.restarts + 1, 0
        elif order or (error and error.code in BY_A_PERSON):
            self._end(call.id, "stopped", reason=reason)
        elif error and error.code == "no-worktree":
            self._end(call.id, "refused", reason=reason)
        elif work.tries < 2:
            self._second_prompts[call.id] = again
        else:
            self._end(call.id, "error", reason=reason)

    async def _start(self, request: Request, prompt: str) -> None:
        session, call = self._session, request.call
        work = self._roster.work.setdefault(call.id, Work())
        above = session.snapshot.lineage or Lineage([], may_park=True, unvouched=[])
        variables: Mapping[str, Any]
        if harness := self._launched.harness:
            slug, files = HARNESS_PREFIX + harness, {}
            variables = {WORKTREE: self._worktree_of(call, work)} if call.isolation else {}
            if call.type:
                self._warn("`agentType` is passed over with a harness.")
        else:
            slug = self._agent_for(call)
            # Each child stores its own copy, so it gets only what it can have a use for.
            files = {path: file for path, file in session.snapshot.files.items() if path in prompt}
            guarded = self._setting.guarded_variables & session.snapshot.variables.keys()
            variables = {name: session.value_of(name) for name in sorted(guarded)}
        lineage = Lineage(
            [*above.ancestors, Ancestor(session.workflow, {})],
            above.may_park,
            list(variables) if ARGS in above.unvouched else [],
            earlier_attempts=request.earlier_attempts + work.attempts,
        )
        order = Delegation(slug, dict(variables), prompt, files, lineage, call.id)
        child = await self._effects.start_child(order)
        work.attempts, work.tries, work.is_live = [*work.attempts, child], work.tries + 1, True
        session.snapshot.crew[child] = None

    def _agent_for(self, call: Call) -> str:
        name = self._setting.agent
        if call.type and agents.slug_of(call.type) in self._setting.bundles:
            name = call.type
        elif call.type:
            self._warn(f"there is no agent {call.type!r} for `agentType`, so {name} does its work.")
        self._effects.check_model(slug := agents.slug_of(name))
        return slug

    def _worktree_of(self, call: Call, work: Work) -> str:
        session = self._session
        parts = (session.incarnation, str(session.snapshot.turn), call.id, str(work.restarts))
        return derived_id(f"hookline-{call.id}", *parts)[:-16]

    def _end(
        self, agent: str, status: AgentEnd, result: Any = None, reason: str | None = None
    ) -> None:
        label, work = self.waiting.pop(agent).call.label, self._roster.work.pop(agent, Work())
        self._session.record(AgentEnded(agent, status, result, reason, work.tokens))
        if status == "error":
            self._say(f"{agent} ({label}) gives null: {reason}")

    def _warn(self, text: str) -> None:
        if text not in self._roster.warned and len(self._roster.warned) < 20:
            self._roster.warned = [*self._roster.warned, text]
            self._say(f"Warning: {text}")

    def _say(self, text: str) -> None:
        self._session.record(Logged(self._session.snapshot.state or "", text))
