"""The tools by which an agent runs JavaScript: its own, or a skill's."""

from typing import Annotated, Any

from pydantic import Field

from hookline.definitions import javascript
from hookline.definitions.governance import tool_names
from hookline_runtime.machine import scripts
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool
from hookline_runtime.machine.tools.workspace import Workspace

MAX_KEPT_BYTES = 8_000_000


class Evaluate(Tool):
    """Run JavaScript, and get its console output and the value of its last expression.

    Top-level await works, and globals stay until the session waits or the turn ends. There is no
    network or file system. `await tools.read_file({...})` calls one of your other tools, except
    the controls, and gives text. `args.variables` holds the variables.
    """

    tool_name = tool_names.EVAL

    code: Annotated[str, Field(max_length=javascript.MAX_SCRIPT_BYTES)]

    async def run(self, caller: Caller) -> str:
        return await _evaluate(caller, self.code, {})


class Run(Tool):
    """Run a JavaScript file of a skill, as archmax_eval runs code."""

    tool_name = tool_names.RUN

    file_path: str
    args: dict[str, Any] = {}
    """The script's global `args`, to which `variables` is added."""

    async def run(self, caller: Caller) -> str:
        source = await Workspace(caller).read_text(self.file_path)
        return await _evaluate(caller, source.removeprefix("\ufeff"), self.args)


async def _evaluate(caller: Caller, source: str, arguments: dict[str, Any]) -> str:
    """The globals live in no process: each evaluation replays the records of those before it."""
    context = caller.context
    session, progress = context.session, context.progress
    earlier = [await context.effects.read_file(file) for file in progress.evaluations]
    input = arguments | {"variables": session.variables()}
    script = Caller(context, "eval", javascript.runnable(source))
    outcome = await scripts.run(script, input, earlier=earlier)
    lines = [outcome.console, outcome.value]
    if outcome.record and sum(map(len, [*earlier, outcome.record])) <= MAX_KEPT_BYTES:
        progress.evaluations = [*progress.evaluations, session.keep(outcome.record)]
    else:
        lines.append("(What this evaluation defined is not kept for later ones.)")
    text = "\n".join(line for line in lines if line)
    if outcome.error:
        raise Refusal(f"{outcome.error.removeprefix('Error: ')}\n{text}".strip())
    return text
