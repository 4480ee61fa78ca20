"""A session's last turn as a tree of phases and agents, for each of the three kinds of workflow."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from fastapi import Query

from hookline.core import events
from hookline.core.events import Event
from hookline.core.sessions import Session, spoken
from hookline.core.snapshots import FINISHED, Status
from hookline.core.texts import excerpt
from hookline.definitions.bundles import Bundle
from hookline.store.sessions.sessions import Sessions
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, find_session, needs
from hookline_gateway.api.parameters import TheGateway, Who

router = api_router("sessions")

State = Literal["queued", "paused", "running", "waiting", "done", "cached", "error", "stopped"]


class AgentCall(views.View):
    """A script's call, an attempt at a pipeline's step, or a machine's sub-workflow."""

    id: str
    label: str
    phase: str | None
    state: State
    detail: str | None = None
    session: str | None = None
    """The child that made the last attempt."""


class Phase(views.View):
    """A script's phase, a pipeline's step or a machine's state."""

    title: str
    detail: str | None = None
    reached: bool = False


class NarrationLine(views.View):
    seq: int
    at: views.Instant
    text: str


class Budget(views.View):
    total: float | None
    """In tokens, as is `spent`. Null for no limit."""
    spent: int


class Progress(views.View):
    session: views.Session
    name: str
    kind: Literal["machine", "pipeline", "script"]
    phase: str | None
    """The title of the one that it is in."""
    paused: bool
    finished: bool
    budget: Budget
    phases: list[Phase]
    agents: list[AgentCall]
    narration: list[NarrationLine]


@router.get("/sessions/{id}/progress")
@needs("viewer", "caller")
async def get_progress(
    id: str,
    gateway: TheGateway,
    who: Who,
    lines: Annotated[int, Query(ge=0, le=20_000, description="Of narration.")] = 50,
) -> Progress:
    """A session's last turn as phases and agents, with the last `lines` of its narration."""
    sessions, record = gateway.store.sessions, await find_session(gateway, who, id)
    session, usage = record.session, record.session.snapshot.usage
    bundle = (await gateway.environments.pinned(session.snapshot.version)).runnables.get(
        session.workflow
    )
    log, tree = await last_turn(sessions, session), _Tree(session.workflow, bundle)
    for seq, event in log.items():
        tree.add(seq, event)
    paused = record.status not in FINISHED and is_paused(log.values())
    tree.settle(record.status, await sessions.unfinished_children(session.id), paused)
    return Progress(
        session=views.Session.of(record),
        name=tree.name,
        kind=bundle.kind if bundle else "machine",
        phase=session.snapshot.state if session.snapshot.state in tree.phases else None,
        paused=paused,
        finished=record.status in FINISHED,
        budget=Budget(total=tree.budget, spent=usage.input_tokens + usage.output_tokens),
        phases=list(tree.phases.values()),
        agents=list(tree.agents.values()),
        narration=tree.narration[max(len(tree.narration) - lines, 0) :],
    )


async def last_turn(sessions: Sessions, session: Session) -> dict[int, Event]:
    log = await sessions.events(session.id, after=0, limit=session.snapshot.seq)
    arrivals = (seq for seq, e in log.items() if isinstance(e, events.Triggered) and not e.resumed)
    first = max(arrivals, default=0)
    return {seq: event for seq, event in log.items() if seq >= first}


def is_paused(log: Iterable[Event]) -> bool:
    commands = [event.command for event in log if isinstance(event, events.Steered)]
    return [each for each in commands if each in ("pause", "resume", "stop")][-1:] == ["pause"]


class _Tree:
    def __init__(self, workflow: str, bundle: Bundle | None) -> None:
        self.name = workflow
        self.budget: float | None = None
        steps = bundle.pipeline.steps if bundle and bundle.pipeline else []
        self.phases = {step.name: Phase(title=step.name) for step in steps}
        self.agents: dict[str, AgentCall] = {}
        self.narration: list[NarrationLine] = []
        self._bundle = bundle
        self._phase: str | None = None

    def add(self, seq: int, event: Event) -> None:
        if text := _narrated(event):
            self.narration.append(NarrationLine(seq=seq, at=event.at, text=excerpt(text, 2000)))
        match event:
            case events.Launched():
                self.name, self.budget = event.name, event.budget
                self.phases = {p.title: Phase(title=p.title, detail=p.detail) for p in event.phases}
            case events.Triggered() if self._bundle and self._bundle.kind == "script":
                pass
            case events.Triggered(state=title) | events.Moved(to=title):
                self._phase = self._reach(title)
            case events.AgentCalled(agent=id, label=label, phase=phase):
                phase = phase and self._reach(phase)
                self.agents[id] = AgentCall(id=id, label=label, phase=phase, state="queued")
            case events.ChildStarted(child=child, agent=str(id)):
                self.agents[id].state, self.agents[id].session = "running", child
            case events.ChildStarted(child=child, workflow=label):
                id = f"~{child.rpartition('~')[2]}"
                phase = self._reach(event.step_name) if event.step_name else self._phase
                self.agents[child] = AgentCall(
                    id=id, label=label, phase=phase, state="running", session=child
                )
            case events.AgentEnded(agent=id, status=status, reason=reason):
                self._end(id, "error" if status == "refused" else status, reason)
            case events.ChildEnded(child=child, status=status):
                self._end(child, "done" if status == "ok" else "error", None)
            case events.StepEnded(step=number, attempts=attempts, error=error):
                assert self._bundle and self._bundle.pipeline
                title = self._reach(self._bundle.pipeline.steps[number - 1].name)
                self.phases[title].detail = "skipped" if event.status == "skipped" else None
                for child in attempts:
                    is_good = child == attempts[-1] and not error
                    self._end(
                        child, "done" if is_good else "error", error.reason if error else None
                    )

    def settle(self, status: Status, children: Mapping[str, Status], paused: bool) -> None:
        """Brings in what the log does not say yet, or never will."""
        for agent in self.agents.values():
            if agent.state not in ("queued", "running"):
                continue
            child = children.get(agent.session or "")
            if status in FINISHED:
                agent.state = "stopped"
            elif child not in (None, Status.QUEUED, Status.RUNNING):
                agent.state, agent.detail = "waiting", child
            elif paused and child is None:
                agent.state = "paused"

    def _reach(self, title: str) -> str:
        self.phases.setdefault(title, Phase(title=title)).reached = True
        return title

    def _end(self, id: str, state: State, detail: str | None) -> None:
        if agent := self.agents.get(id):
            agent.state, agent.detail = state, detail and excerpt(detail, 500)


def _narrated(event: Event) -> str:
    match event:
        case events.Logged(text=text):
            return text
        case events.Steered(command=command, by=by, agent=agent, reason=reason):
            return " ".join(filter(None, [f"{by}: {command}", agent, reason and f"({reason})"]))
        case events.Waiting(reason=reason):
            return f"Waiting: {reason}"
        case events.DecisionOpened(decision=decision):
            return f"Waiting for the decision {decision}"
        case events.Decided(choice=choice):
            return f"Decided: {choice}"
    return "" if isinstance(event, events.Produced) else spoken(event)
