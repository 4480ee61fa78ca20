"""The tools that move, park or end a session, and that speak for it."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from hookline.core import clock
from hookline.core.events import Failure
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.governance import tool_names
from hookline.definitions.governance.judge import judge
from hookline.definitions.reading.problems import suggest
from hookline_runtime.machine import hooks, transcript
from hookline_runtime.machine import progress as exits
from hookline_runtime.machine.tools.tool import Caller, Refusal, Text, Tool
from hookline_runtime.machine.tools.workspace import Workspace


class _Exit(Tool):
    """Of these, the first that is accepted in a script or a message is the only one."""

    reason: Text

    async def decide(self, caller: Caller) -> tuple[exits.Exit, str]:
        raise NotImplementedError

    async def run(self, caller: Caller) -> str:
        context = caller.context
        if context.exit:
            raise Refusal("an earlier call has already decided how this state is left")
        context.exit, answer = await self.decide(caller)
        context.progress.failure = None
        return answer


class _SpeakingExit(_Exit):
    message: str = ""
    """Text for the person, added to your reply."""

    async def run(self, caller: Caller) -> str:
        answer = await super().run(caller)
        if self.message.strip():
            caller.messages.append(self.message.strip())
        return answer


class Advance(_SpeakingExit):
    """Leave the current state along one of its transitions."""

    tool_name = tool_names.ADVANCE

    to: str
    """The transition's target state."""
    evidence: Annotated[list[str], Field(max_length=20)] = []
    """Workspace files to show, when a person decides in the target state."""

    async def decide(self, caller: Caller) -> tuple[exits.Exit, str]:
        context, state = caller.context, caller.context.state
        target = context.workflow.states.get(self.to)
        if self.evidence and target and target.type != "human":
            raise Refusal("only a human state takes `evidence`")
        for path in self.evidence:
            blocked = judge(caller.scope, "read_file", {"file_path": path})
            if blocked or await Workspace(caller).kind(path) != "file":
                raise Refusal(f"the evidence {excerpt(path)!r} is not a file that can be read here")
        if unset := [name for name in state.requires if name not in context.session.variables()]:
            raise Refusal(f"set these variables first: {', '.join(unset)}")
        if state.terminal:
            raise Refusal(f"the state {context.slug} is terminal")
        if self.to not in state.targets:
            raise Refusal(
                f"no transition leads to {excerpt(self.to)!r}. {suggest(self.to, state.targets)}"
            )
        advance = exits.Advance(self.to, self.reason, self.evidence)
        objection = await hooks.check(context, context.slug, "after", advance)
        if objection := objection or await hooks.check(context, self.to, "before", advance):
            if objection.fails_state:
                context.progress.failure = objection.reason
            raise Refusal(objection.reason)
        return advance, f"Advanced to the state {self.to}."


class Wait(_SpeakingExit):
    """Pause in this state until an event, a message or a time arrives."""

    tool_name = tool_names.WAIT

    until: str = ""
    """A duration such as 30m, or an ISO 8601 date or instant. The trigger is then `timeout`."""
    triggers: Annotated[list[Text], Field(alias="for")] = []
    """The trigger ids that end the wait. By default any does."""

    async def decide(self, caller: Caller) -> tuple[exits.Exit, str]:
        context = caller.context
        until = self._instant(context.session.now) if self.until else None
        limit = context.state.budget.maxParks
        if limit and context.progress.parks.get(context.slug, 0) >= limit:
            context.progress.failure = f"it used its {limit} waits (budget.maxParks)"
            raise Refusal(f"this state has used its {limit} waits")
        return exits.Wait(
            self.reason, self.triggers or None, until
        ), "The session will wait. Stop here."

    def _instant(self, now: int) -> int:
        try:
            if clock.DURATION.fullmatch(self.until):
                return now + clock.parse_duration(self.until)
            moment = datetime.fromisoformat(self.until)
            instant = clock.to_instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
            if instant <= now + clock.LONGEST:
                return max(instant, now)
        except (ValueError, OverflowError):
            pass
        raise Refusal(
            "`until` must be a duration like 30m, or an ISO 8601 date or instant, within 100 years"
        )


class Reset(_Exit):
    """Return to the state where the session began. Variables, files and the conversation stay."""

    tool_name = tool_names.RESET

    async def decide(self, caller: Caller) -> tuple[exits.Exit, str]:
        return exits.Reset(self.reason), f"Returned to the state {caller.context.progress.entry}."


class Raise(_SpeakingExit):
    """End the turn as failed, when the work cannot be done. It must be your only call."""

    tool_name = tool_names.RAISE

    code: Annotated[Text, StringConstraints(max_length=64, pattern=r"^[^\r\n]*$")]
    """A short name for the failure, such as order-not-found."""

    async def decide(self, caller: Caller) -> tuple[exits.Exit, str]:
        return Failure(self.code, self.reason), f"The turn ends as failed, with {self.code}."


class AddMessage(Tool):
    """Add text to the session's reply."""

    tool_name = tool_names.ADD_MESSAGE

    text: Text

    async def run(self, caller: Caller) -> str:
        caller.messages.append(self.text)
        return "Added."


class GetHistory(Tool):
    """The session's messages and trail."""

    tool_name = tool_names.GET_HISTORY

    async def run(self, caller: Caller) -> str:
        return to_json(transcript.for_script(await caller.context.effects.read_log()))


class Todo(BaseModel):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class WriteTodos(Tool):
    """Keep a plan for work of several steps. Send the whole list each time."""

    tool_name = tool_names.WRITE_TODOS

    todos: list[Todo]

    async def run(self, caller: Caller) -> str:
        # The transcript is the list's only home: this answer is how the model finds it again.
        return "\n".join(["The list is now:", *(f"- [{t.status}] {t.content}" for t in self.todos)])
