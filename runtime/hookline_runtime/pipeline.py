"""The program that runs `workflow.json`. Each attempt at a step is a child session of its agent."""

from typing import Literal

from hookline.core.deliveries import Firing
from hookline.core.events import Failure, Heard, Produced, Said, StepEnded, Triggered
from hookline.core.family import Report
from hookline.core.inbox import Act, Item
from hookline.core.records import Record
from hookline.core.sessions import Session
from hookline.core.snapshots import Ancestor, Lineage, Status
from hookline.core.values import to_json
from hookline.definitions import agents
from hookline.definitions.bundles import Bundle
from hookline.definitions.pipelines import INPUT, Step, contains, fill
from hookline_runtime.attachments import attach_files
from hookline_runtime.effects import Delegation, Effects
from hookline_runtime.machine.replies import STILL_WAITING

SEPARATOR = "\n\n---\n\n"

BY_A_PERSON = ("cancelled", "spend-cap", "diverged")
"""Somebody stopped the step on purpose, which no error mode overrules."""


class PipelineProgress(Record, tag="pipeline"):
    """A pipeline's part of the snapshot. Texts are named by their events."""

    opened: int = 0
    current: int = 0
    """The current input."""
    index: int = 0
    iteration: int = 0
    """How many a loop has finished."""
    attempts: dict[int, list[str]] = {}
    """By step of the group at work, the children that have tried it."""
    ended: dict[int, int] = {}
    """By step of the group at work, how it ended."""
    group: list[int] = []
    """The outputs of the step before, if that was a fan-out."""


class PipelineProgram:
    def __init__(self, session: Session, bundle: Bundle, effects: Effects) -> None:
        assert bundle.pipeline
        self._session = session
        self._pipeline = bundle.pipeline
        self._cast = bundle.cast
        self._effects = effects
        self._progress = session.program_state(PipelineProgress)

    def take(self, act: Act, item: Item | None) -> None:
        # It parks only as its children do, so the driver deals with all other inputs.
        assert isinstance(item, Firing)
        if act is Act.OPEN:
            self._open(item)
        else:
            self._session.record(Heard(item.message or "", item.variables))
            self._session.record(Said(STILL_WAITING))

    def is_quick(self) -> bool:
        return True

    async def hand_off(self) -> None:
        """It has no model of its own with which to say why it waits."""

    async def step(self) -> None:
        progress = self._progress
        await self._effects.read_log()
        step, input = self._pipeline.steps[progress.index], self._text(progress.current)
        if progress.current <= progress.opened + 1:
            await self._effects.learn(input)
        if step.mode == "Collect":
            joined = SEPARATOR.join(map(self._text, progress.group)) if progress.group else input
            self._apply(progress.index, self._end(progress.index, "completed", joined))
            self._move_on(progress.index + 1)
        elif step.mode == "Conditional" and not contains(input, step.condition):
            self._end(progress.index, "skipped")
            self._move_on(progress.index + 1)
        else:
            await self._call_agents(self._pipeline.group_at(progress.index))

    def _open(self, firing: Firing) -> None:
        """Every turn is a run of its own."""
        session, state = self._session, self._pipeline.steps[0].name
        session.open_turn(firing.version, state)
        snapshot, variables = session.snapshot, attach_files(session, firing)
        snapshot.variables, snapshot.starters = {}, firing.starters
        snapshot.subject, snapshot.depth = firing.subject, firing.depth
        session.add_payloads(firing.earlier)
        arrival = Triggered(
            firing.trigger, state, snapshot.turn, False, firing.delivery, firing.payload, variables
        )
        session.arrive(arrival, dict.fromkeys(variables, "host"))
        opened, input = snapshot.seq, firing.message or _as_text(variables.get(INPUT, ""))
        self._progress = snapshot.program = PipelineProgress(opened, session.record(Heard(input)))

    async def _call_agents(self, group: range) -> None:
        """One attempt at each step of the group that has not ended."""
        progress, step = self._progress, self._pipeline.steps[group[0]]
        waiting = [index for index in group if index not in progress.ended]
        children = [self._effects.start_child(self._order(index)) for index in waiting]
        reports = await self._effects.await_children(children, at_once=len(children))
        failures = [await self._judge(*each) for each in zip(waiting, reports, strict=True)]
        if failure := next(filter(None, failures), None):
            self._session.finish(Status.FAILED, failure)
        elif len(progress.ended) == len(group):
            ended = ((index, progress.ended[index]) for index in group)
            outputs = [seq for index, seq in ended if self._apply(index, seq)]
            if step.mode == "Loop" and outputs and self._loops_on(step):
                progress.iteration, progress.attempts, progress.ended = (
                    progress.iteration + 1,
                    {},
                    {},
                )
            else:
                self._move_on(group.stop, outputs if step.mode == "FanOut" else [])

    def _order(self, index: int) -> Delegation:
        session, progress, step = self._session, self._progress, self._pipeline.steps[index]
        held, arrival = session.snapshot.variables, session.log[progress.opened]
        assert isinstance(arrival, Triggered)
        values = {name: _as_text(session.value_of(name)) for name in held}
        prompt = fill(step.template, values | {INPUT: self._text(progress.current)})
        above = session.snapshot.lineage or Lineage([], may_park=True, unvouched=[])
        lineage = Lineage(
            [*above.ancestors, Ancestor(session.workflow, {})],
            above.may_park,
            above.unvouched,
            time_limit=step.timeout,
            earlier_attempts=list(progress.attempts.get(index, ())),
        )
        # The firing's variables go along for guards and approvals. The agent cannot read them.
        slug, files = agents.slug_of(self._cast[index]), session.snapshot.files
        return Delegation(slug, arrival.variables, prompt, files, lineage, step=step.name)

    async def _judge(self, index: int, report: Report) -> Failure | None:
        """Why the run fails, if this attempt makes it."""
        step, attempts = self._pipeline.steps[index], self._progress.attempts.setdefault(index, [])
        attempts.append(report.child)
        if (error := report.error) is None:
            self._end(index, "completed", await self._effects.mask(report.text))
            return None
        is_final = error.code in BY_A_PERSON
        if step.error_mode == "Skip" and not is_final:
            self._end(index, "skipped", error=error)
        elif is_final or len(attempts) >= step.attempts:
            self._end(index, "failed", error=error)
            self._session.snapshot.state = step.name
            tries = f" after {len(attempts)} attempts" if attempts[1:] else ""
            reason = f"step {index + 1} ({self._name(index)}) failed{tries}: {error.reason}"
            return Failure(
                error.code if is_final or error.code == "timeout" else "step-failed", reason
            )
        return None

    def _end(
        self,
        index: int,
        status: Literal["completed", "skipped", "failed"],
        output: str | None = None,
        error: Failure | None = None,
    ) -> int:
        attempts, agent = self._progress.attempts.get(index, []), self._cast.get(index)
        event = StepEnded(index + 1, self._name(index), status, agent, attempts, output, error)
        self._progress.ended[index] = seq = self._session.record(event)
        return seq

    def _apply(self, index: int, seq: int) -> bool:
        """Makes a step's output the current input. False when it has none."""
        event = self._session.log[seq]
        if not isinstance(event, StepEnded) or event.output is None:
            return False
        self._progress.current = seq
        if name := self._pipeline.steps[index].output_var:
            self._session.set_variables({name: event.output}, {})
        return True

    def _loops_on(self, step: Step) -> bool:
        is_done = contains(self._text(self._progress.current), step.until)
        return not is_done and self._progress.iteration + 1 < step.max_iterations

    def _move_on(self, index: int, group: list[int] | None = None) -> None:
        session, progress = self._session, self._progress
        progress.index, progress.group = index, group or []
        progress.iteration, progress.attempts, progress.ended = 0, {}, {}
        if index < len(self._pipeline.steps):
            session.snapshot.state = self._pipeline.steps[index].name
        else:
            session.snapshot.said = []
            session.snapshot.output = session.record(Produced(self._text(progress.current)))
            session.finish(Status.COMPLETED)

    def _name(self, index: int) -> str:
        step = self._pipeline.steps[index]
        return (
            f"{step.name} (iter {self._progress.iteration + 1})"
            if step.mode == "Loop"
            else step.name
        )

    def _text(self, seq: int) -> str:
        event = self._session.log[seq]
        assert isinstance(event, Heard | StepEnded)
        return event.text if isinstance(event, Heard) else event.output or ""


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)
