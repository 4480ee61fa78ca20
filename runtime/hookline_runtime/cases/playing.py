"""One attempt at a workflow's case: its steps in order, on one trial."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from hookline.core.actions import ToolUse
from hookline.core.errors import Invalid, NotFound
from hookline.core.events import ChildStarted, Event, Usage
from hookline.core.sessions import Session, spoken
from hookline.core.stories import Answered, Arrived, Input, Logs, TimedOut
from hookline.core.trails import trail_of
from hookline.core.values import to_json
from hookline.definitions.workflow import Cases
from hookline.services.secrets import Secrets
from hookline_deployments.cases.conversations import ACTIONS, TIMEOUT, Conversation, Step
from hookline_deployments.cases.finding import Case
from hookline_deployments.cases.patterns import fits
from hookline_deployments.cases.results import Attempt, Check, shown
from hookline_deployments.versions.version import Version
from hookline_runtime.cases.assertions import ASSERTIONS, HALTING, Scene
from hookline_runtime.cases.judge import Judge
from hookline_runtime.cases.recordings import Stale, Tape
from hookline_runtime.cases.scratch import Trial, Unplayable, open_trial
from hookline_runtime.cases.stage import Reach, Stage
from hookline_runtime.effects import Mocked

SESSION = "ses_case"
"""The same in every run, since it may turn up in a prompt."""


class Player:
    def __init__(
        self, version: Version, case: Case, secrets: Secrets, reach: Reach, tape: Tape | None
    ) -> None:
        assert isinstance(case.written, Conversation)
        self._version = version
        self._case = case
        self._written = case.written
        self._workflow = version.bundles[case.owner].workflow
        date = tape.date if tape and case.written.clock is None else case.written.clock
        self.stage = Stage(secrets, self._mock, reach, date, tape)
        self._uses = Counter[int]()
        self._said: dict[int, str] = {}
        self._checks: list[Check] = []

    @property
    def used_mocks(self) -> set[int]:
        return set(self._uses)

    async def attempt(self) -> Attempt:
        attempt, limit = Attempt(), (self._workflow.tests or Cases()).caseTimeoutMs
        async with open_trial(self._version, self._case.owner, SESSION, self.stage) as trial:
            judge, started = Judge(self._workflow, trial.ask), time.monotonic()
            try:
                async with asyncio.timeout(limit / 1000):
                    await self._play(trial, judge)
            except (Unplayable, Stale, Invalid) as fault:
                attempt.error = str(fault)
            except TimeoutError:
                attempt.error = f"it took more than {limit} ms (tests.caseTimeoutMs)"
            attempt.seconds, usage = round(time.monotonic() - started, 3), judge.usage
            with suppress(NotFound):
                usage += (await trial.look()).snapshot.usage
                attempt.trail = trail_of((await trial.logs())[SESSION])
        return self._concluded(attempt, usage)

    async def _play(self, trial: Trial, judge: Judge) -> None:
        scene: Scene | None = None
        for index, step in enumerate(self._written.steps):
            if step.name in ACTIONS:
                try:
                    scene = await self._scene(
                        trial, await trial.play(await self._input(step, trial))
                    )
                except Unplayable as fault:
                    raise Unplayable(f"step {index + 1} ({step.name}): {fault}") from None
                continue
            assert scene
            if step.grade:
                score, reason = await judge.score(step.grade.closedQA, scene)
                holds, actual = score >= step.grade.atLeast, f"a score of {score:g}: {reason}"
            else:
                holds, actual = ASSERTIONS[step.name](scene, step.value)
            self._checks.append(Check.of(("steps", index), step.name, holds, _asked(step), actual))
            if not holds and step.name in HALTING:
                return
        if self.stage.tape:
            self.stage.tape.expect_end()

    async def _input(self, step: Step, trial: Trial) -> Input:
        if send := step.send:
            return Arrived(
                send.trigger or self._written.trigger.id,
                send.message,
                self._written.variables | send.variables,
                send.payload,
                to_json(send.args) if "args" in send.model_fields_set else None,
                {} if trial.session else self._case.workspace,
                "restart" if send.on_finished == "restart" else "message",
            )
        if decide := step.decide:
            by = decide.by or next(iter((await trial.open_decision()).approvers), "case")
            return Answered(decide.to, [{"by": by, "choice": decide.to, "comment": decide.comment}])
        assert step.deliver
        if (given := step.deliver).trigger == TIMEOUT and not given.variables:
            return TimedOut()
        return Arrived(given.trigger, given.message, given.variables, given.payload, way="delivery")

    async def _scene(self, trial: Trial, session: Session) -> Scene:
        logs = await trial.logs()
        new = {seq: spoken(session.log[seq]) for seq in session.snapshot.said}
        reply = "\n\n".join(text for seq, text in new.items() if seq not in self._said)
        if not reply and session.snapshot.output:
            reply = to_json(session.output())
        self._said |= new
        return Scene(
            session, trial.standing, self._workflow.contract, trail_of(logs[SESSION]),
            _voices(logs), "\n\n".join(self._said.values()), reply, list(self.stage.calls),
        )  # fmt: skip

    def _mock(self, use: ToolUse) -> Mocked | None:
        for index, mock in enumerate(self._written.mocks):
            if mock.tool != use.tool or self._uses[index] == mock.times:
                continue
            try:
                is_for_it = fits(mock.whenInput, use.arguments)
            except Invalid as fault:
                self.stage.give_up(str(fault))
                return Mocked(error=str(fault))
            if is_for_it and mock.forbidden:
                why = f"mock {index + 1} forbids this call: {use.tool} {shown(use.arguments)}"
                self.stage.give_up(why)
                return Mocked(error=why)
            if is_for_it:
                self._uses[index] += 1
                return Mocked(mock.result, mock.error)
        if any(mock.tool == use.tool for mock in self._written.mocks):
            self.stage.notes.append(f"no mock fits {use.tool} {shown(use.arguments)}")
        return None

    def _concluded(self, attempt: Attempt, usage: Usage) -> Attempt:
        steps = [each for each in enumerate(self._written.steps) if each[1].name not in ACTIONS]
        attempt.checks = self._checks + [
            Check(at=["steps", index], name=s.name, verdict="not-executed", expected=_asked(s))
            for index, s in steps[len(self._checks) :]
        ]
        attempt.notes = self.stage.notes
        attempt.input_tokens, attempt.output_tokens = usage.input_tokens, usage.output_tokens
        attempt.cost = usage.cost
        return attempt


def _asked(step: Step) -> str:
    written: dict[str, Any] = step.model_dump(exclude_unset=True)
    return shown(True if written[step.name] == {} else written[step.name])


def _voices(logs: Logs) -> list[Any]:
    own: list[Event] = list(logs[SESSION])
    started = (event for event in own if isinstance(event, ChildStarted))
    return [own, *(logs[each.child] for each in started if each.agent or each.step_name)]
