"""What a step of the machine works with, and the ways in which a step can end a state."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, Protocol

from hookline.core.actions import ToolUse
from hookline.core.clock import rfc3339
from hookline.core.decisions import Consent, Policy
from hookline.core.events import Failure, Moved, MoveKind, Waiting
from hookline.core.letters import Addressee
from hookline.core.sessions import Session
from hookline.core.snapshots import Park, Status
from hookline.definitions import agents
from hookline.definitions.bundles import Bundle
from hookline.definitions.governance.scopes import Above, Scope
from hookline.definitions.signatures import Parameter
from hookline.definitions.workflow import State
from hookline_runtime.effects import Effects
from hookline_runtime.machine.progress import Exit, Progress, Wait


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
        self.progress = session.program_state(Progress)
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
        progress.failed_calls, progress.owes_before_hooks = [], bool(self.state.before)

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
        snapshot.has_used_approval = False

    def recall_approval(self) -> None:
        """Before a turn. One yes must not pay for every later message, nor outlive a cancel."""
        snapshot = self.session.snapshot
        is_spent = (
            snapshot.has_written or snapshot.children > 0 or snapshot.status is Status.CANCELLED
        )
        snapshot.has_used_approval |= self.progress.is_approved and is_spent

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
