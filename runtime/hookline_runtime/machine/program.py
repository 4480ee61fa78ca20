"""The machine's two entrances: `take` for an input, and `step` for what follows from it."""

from hookline.core.decisions import distinct
from hookline.core.deliveries import Firing
from hookline.core.events import Failure, Heard, Triggered
from hookline.core.inbox import Act, Answer, Item
from hookline.core.snapshots import Locker, Status
from hookline.definitions.references import named_variables
from hookline.definitions.signatures import signature_faults
from hookline_runtime.attachments import attach_files
from hookline_runtime.machine import agent, automated, human, replies, transcript
from hookline_runtime.machine.context import Context
from hookline_runtime.machine.progress import Progress
from hookline_runtime.machine.tools.workspace import sizes_of_files

STEP_LIMIT = 400
TIMEOUT_TRIGGER = "timeout"


class MachineProgram:
    def __init__(self, context: Context) -> None:
        self._context = context

    def take(self, act: Act, item: Item | None) -> None:
        context = self._context
        session, progress = context.session, context.progress
        progress.steps, progress.model_calls, progress.overspent = 0, 0, False
        if isinstance(item, Answer):
            human.decide(context, item)
        elif not isinstance(item, Firing):
            session.resume()
            session.arrive(
                Triggered(TIMEOUT_TRIGGER, context.slug, session.snapshot.turn, True), {}
            )
        elif act is Act.OPEN:
            _open_turn(context, item)
        elif act is Act.RESUME:
            session.resume()
            _arrive(context, item, resumed=True)
        else:
            # What is being approved must not change, so the message alone gets in.
            session.record(Heard(item.message or "", item.variables))
            session.snapshot.status = Status.RUNNING
            progress.heard, progress.owes = True, "reply"

    def is_quick(self) -> bool:
        context = self._context
        return not context.progress.owes and context.state.type in ("code", "human")

    async def hand_off(self) -> None:
        context = self._context
        progress, is_agent = context.progress, context.state.type == "agent"
        if (
            is_agent
            and progress.heard
            and not transcript.has_spoken(await context.effects.read_log())
        ):
            context.session.snapshot.status, progress.owes = Status.RUNNING, "handoff"

    async def step(self) -> None:
        context, progress = self._context, self._context.progress
        progress.steps += 1
        if progress.owes:
            await replies.speak(context)
        elif progress.steps > STEP_LIMIT:
            reason = f"the session took more than {STEP_LIMIT} steps without resting"
            context.session.finish(Status.FAILED, Failure("recursion-limit", reason))
        elif progress.has_unverified_files:
            await _verify_files(context)
        elif progress.wait:
            context.park(progress.wait)
        elif context.state.type == "code":
            await automated.run_code(context)
        elif context.state.type == "grader":
            await automated.run_grader(context)
        elif context.state.type == "human":
            await human.ask(context)
        else:
            await agent.step(context)


def _open_turn(context: Context, firing: Firing) -> None:
    session, workflow, before = context.session, context.workflow, context.progress
    restarts = not _continues(context, firing)
    entry = workflow.starts.get(firing.trigger, before.entry) if restarts else before.entry
    if entry not in workflow.states:
        entry = workflow.starts.get(firing.trigger) or next(iter(workflow.starts.values()))
    state = entry if restarts else context.slug
    context.recall_approval()
    session.open_turn(firing.version, state)
    session.snapshot.program = context.progress = Progress(
        entry,
        firing.trigger,
        heard=before.heard,
        approved=before.approved,
        is_approved=before.is_approved,
        offloaded=before.offloaded,
    )

    trigger = workflow.trigger(firing.trigger)
    own = firing.variables | {
        "trigger": firing.trigger,
        "triggers": [firing.payload],
        "session": session.id,
    }
    required = trigger.requires if trigger else []
    # Rules that depend on the time were held to the moment of arrival at the door.
    faults = signature_faults(required, own, firing.at)
    if workflow.disabled or faults:
        session.arrive(
            Triggered(firing.trigger, state, session.snapshot.turn, delivery=firing.delivery), {}
        )
        if workflow.disabled:
            context.reject("disabled", f"the workflow {session.workflow} is disabled")
        else:
            context.reject("invalid-input", f"required input: {'; '.join(faults)}")
        return
    if restarts:
        context.start_over()
        session.snapshot.starters = []
        # An approval was for the earlier run, and must not pass for one of this.
        session.snapshot.variables.pop("last_decision", None)
    session.snapshot.subject, session.snapshot.depth = firing.subject, firing.depth
    _arrive(context, firing, resumed=False, continued=not restarts)
    context.enter(state)
    context.progress.continued = not restarts
    context.progress.has_unverified_files = any(entry.type == "file" for entry in required)


async def _verify_files(context: Context) -> None:
    """A step of its own, since a file may lie in a mount."""
    session, trigger = context.session, context.workflow.trigger(context.progress.opened_by)
    files = [entry for entry in (trigger.requires if trigger else ()) if entry.type == "file"]
    sizes = await sizes_of_files(context, files, session.variables())
    context.progress.has_unverified_files = False
    if faults := signature_faults(files, session.variables(), session.now, sizes):
        context.reject("invalid-input", f"required input: {'; '.join(faults)}")


def _continues(context: Context, firing: Firing) -> bool:
    """Whether the new turn opens where the last one ended."""
    if firing.on_finished != "continue" or context.slug not in context.workflow.states:
        return False
    completed = context.session.snapshot.status is Status.COMPLETED
    return not (completed and context.state.type == "code" and context.state.terminal)


def _settled(context: Context) -> set[str]:
    """What no firing replaces in the middle of a run, or its sender could pick its own approver."""
    held, workflow = context.session.snapshot.variables, context.workflow
    humans = (state for state in workflow.states.values() if state.type == "human")
    asked = (text for state in humans for text in (*state.approvers, state.instructions or ""))
    named = {name for text in asked for name in named_variables(text)} & held.keys()
    locked = (name for name in named if held[name].locker == "code")
    return {*context.progress.approved, *workflow.owners, *locked}


def _arrive(context: Context, firing: Firing, *, resumed: bool, continued: bool = False) -> None:
    session = context.session
    # A child's first firing is its caller's, and no person's.
    lineage = None if resumed else session.snapshot.lineage
    unvouched = lineage.unvouched if lineage else ()
    # A title or a return is the workflow's to change. Every other seed is locked.
    unlocked = {"title", *(entry.name for entry in context.returns)}
    variables = attach_files(session, firing)
    settled = _settled(context) if resumed or continued else ()
    applied = {k: v for k, v in variables.items() if k not in settled}
    unapplied = {k: v for k, v in variables.items() if k not in applied}
    lockers: dict[str, Locker | None] = {
        name: None if name in unlocked else "caller" if name in unvouched else "host"
        for name in applied
        if resumed or name not in unlocked or name not in session.snapshot.variables
    }
    arrival = Triggered(
        firing.trigger, context.slug, session.snapshot.turn, resumed,
        firing.delivery, firing.payload, applied, unapplied, continued,
    )  # fmt: skip
    if applied or not resumed:
        session.snapshot.starters = distinct([*session.snapshot.starters, *firing.starters])
    session.add_payloads(firing.earlier)
    session.arrive(arrival, lockers)
    if firing.message or context.is_agent:
        session.record(Heard(firing.message or ""))
        context.progress.heard |= lineage is None
