"""What a step of the machine works with, and the ways in which a step can end a state."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from hookline.core.actions import ToolUse
from hookline.core.clock import rfc3339
from hookline.core.decisions import Consent, Policy
from hookline.core.events import Failure, Moved, MoveKind, Waiting
from hookline.core.letters import Addressee
from hookline.core.sessions import Session
from hookline.core.snapshots import File, Park, Status
from hookline.definitions import agents
from hookline.definitions.bundles import Bundle
from hookline.definitions.governance.scopes import Above, Scope
from hookline.definitions.signatures import Parameter
from hookline.definitions.workflow import State
from hookline_runtime.effects import Effects

_USED_APPROVAL = (
    "Acted on its last approval, in an earlier turn. This turn goes on from there, and nobody has "
    "approved it. The session's events say what was done."
)


class Advance(Struct):
    to: str
    reason: str
    evidence: list[str]


class Wait(Struct):
    reason: str
    triggers: list[str] | None
    until: int | None


class Reset(Struct):
    reason: str


Exit = Advance | Wait | Reset | Failure
"""What a control asks for. It takes effect once the script or the batch of calls has ended."""


class FailedCall(Struct):
    """Of a sub-workflow."""

    workflow: str
    arguments: str
    """Their digest."""
    reason: str


class Progress(Struct, omit_defaults=True):
    """The machine's part of the snapshot."""

    entry: str = ""
    opened_by: str = ""
    """The trigger whose signature binds this turn."""
    entered: int = 0
    """The length of the log when the current state was entered."""
    continued: bool = False
    """Whether this visit began as a follow-up, where the last turn ended."""
    heard: bool = False
    """Whether the session has ever had a message."""
    approved: list[str] = []
    """The variables that people saw in a brief and agreed to, which no firing replaces."""
    is_approved: bool = False
    """Whether this run's last decision let it go ahead."""
    offloaded: int = 0
    """How many of the conversation's messages have been moved to files."""

    # Counted anew for each firing, message or decision.
    steps: int = 0
    model_calls: int = 0
    overspent: bool = False
    # Counted anew for each visit to a state.
    state_calls: int = 0
    bad_answers: int = 0
    # Counted anew for each turn.
    parks: dict[str, int] = {}
    corrections: dict[str, int] = {}
    rooms: dict[str, int] = {}
    """By model, how many bytes a request may have, once a provider has refused a longer one."""

    unverified: bool = False
    """Whether files that the turn's inputs name are still to be looked at."""
    unchecked: bool = False
    """Whether the state's `before` hooks are still to run."""
    draft: int | None = None
    """The model's last answer, while the `after` hooks have yet to accept it."""
    pending: int | None = None
    """The model's message whose calls are still to be answered."""
    failure: str | None = None
    """Why the state fails when the model stops, unless a control succeeds first."""
    failed_calls: list[FailedCall] = []
    evaluations: list[File] = []
    """The records of `archmax_eval` and `archmax_run`, which make up their globals."""
    owes: Literal["handoff", "reply"] | None = None
    wait: Wait | None = None
    evidence: list[str] = []


class Config(Protocol):
    """What the machine needs of `hookline.yaml`."""

    @property
    def channels(self) -> Collection[str]: ...

    @property
    def tool_approvals(self) -> Collection[object]: ...

    def policy_at(self, key: str, state: State) -> Policy: ...

    def consents_for(
        self, use: ToolUse, line: list[str], variables: dict[str, Any]
    ) -> list[Consent]: ...

    def addressee(self, name: str, person: str | None, text: str = "") -> Addressee: ...


class Context:
    def __init__(
        self,
        session: Session,
        bundles: Mapping[str, Bundle],
        config: Config,
        effects: Effects,
    ) -> None:
        self.session = session
        self.bundles = bundles
        self.bundle = bundles[session.workflow]
        self.workflow = self.bundle.workflow
        self.config = config
        self.effects = effects
        if not isinstance(session.snapshot.program, Progress):
            session.snapshot.program = msgspec.convert(
                session.snapshot.program or {}, Progress, from_attributes=True
            )
        self.progress: Progress = session.snapshot.program
        self.exit: Exit | None = None

    @property
    def slug(self) -> str:
        return self.session.snapshot.state or ""

    @property
    def state(self) -> State:
        return self.workflow.states[self.slug]

    @property
    def is_agent(self) -> bool:
        """Whether this is one of `agents/`, which knows nothing of states or variables."""
        return agents.name_in(self.session.workflow) is not None

    @property
    def returns(self) -> list[Parameter]:
        trigger = self.workflow.trigger(self.progress.opened_by)
        return trigger.returns if trigger else []

    def scope(self, script: Literal["hook", "eval"] | None = None) -> Scope:
        lineage, variables = self.session.snapshot.lineage, self.session.variables()
        ancestors = [
            Above(each.workflow, self.bundles[each.workflow].workflow, each.values)
            for each in (lineage.ancestors if lineage else ())
        ]
        return Scope(self.workflow, self.slug, variables, self.bundle.mounts, ancestors, script)

    def enter(self, slug: str) -> None:
        self.session.snapshot.state = slug
        progress = self.progress
        progress.entered = self.session.snapshot.seq
        progress.state_calls = progress.bad_answers = 0
        progress.failure, progress.evidence, progress.continued = None, [], False
        progress.failed_calls, progress.unchecked = [], bool(self.state.before)

    def move(self, to: str, kind: MoveKind, reason: str | None) -> None:
        self.session.record(Moved(to, kind, reason))
        self.enter(to)

    def start_over(self) -> None:
        """Frees what the earlier run had settled."""
        self.progress.corrections = {}
        self.note_decision(None)
        for held in self.session.snapshot.variables.values():
            if held.locker == "agent":
                held.locker = None

    def note_decision(self, approved: Iterable[str] | None) -> None:
        """`approved` is what its brief named. None frees all that earlier ones had settled."""
        progress, snapshot = self.progress, self.session.snapshot
        progress.approved = [] if approved is None else sorted({*progress.approved, *approved})
        progress.is_approved = approved is not None
        snapshot.forgotten = [each for each in snapshot.forgotten if each != _USED_APPROVAL]

    def recall_approval(self) -> None:
        """For a turn that continues. One yes must not pay for every later message."""
        snapshot = self.session.snapshot
        may_have_acted = snapshot.has_written or snapshot.children
        if (
            self.progress.is_approved
            and may_have_acted
            and _USED_APPROVAL not in snapshot.forgotten
        ):
            snapshot.forgotten.append(_USED_APPROVAL)

    def begin_park(self) -> bool:
        """False when the session may not park, which ends it."""
        self.progress.evaluations = []
        if (lineage := self.session.snapshot.lineage) and not lineage.may_park:
            reason = f"the state {self.slug} has to wait, but only an agent's sub-workflows can"
            self.session.finish(Status.FAILED, Failure("parked", reason))
        return self.session.snapshot.in_turn

    def park(self, wait: Wait) -> None:
        if not self.begin_park():
            return
        until = rfc3339(wait.until) if wait.until else None
        self.session.record(Waiting(self.slug, wait.reason, wait.triggers, until))
        self.session.park(Park(self.session.now, triggers=wait.triggers, resume_at=wait.until))
        self.progress.parks[self.slug] = self.progress.parks.get(self.slug, 0) + 1
        self.progress.wait = None

    def fail_state(self, reason: str) -> None:
        reason = reason if self.is_agent else f"the state {self.slug} failed: {reason}"
        if self.state.on_error:
            self.move(self.state.on_error, "on_error", reason)
        else:
            self.reject("state-failed", reason)

    def reject(self, code: str, reason: str) -> None:
        self.session.finish(Status.REJECTED, Failure(code, reason))
