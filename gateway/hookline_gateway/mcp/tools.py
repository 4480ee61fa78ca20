"""The tools. Each class is one: its docstring describes it, and its fields are its arguments."""

import time
from typing import Annotated, Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from hookline.core.errors import Invalid
from hookline.core.launches import COMMANDS
from hookline.definitions import ready
from hookline.definitions.script_files import read_script
from hookline_gateway.mcp import runs
from hookline_gateway.mcp.runs import Json

POLL_SECONDS = 2
MAX_PAGES = 10


class Api(Protocol):
    """One environment's. A refusal is raised as a `HooklineError`."""

    async def get(self, *path: str, **query: Any) -> Any: ...

    async def post(self, *path: str, body: Json) -> Any: ...

    async def script(self, ref: str) -> Json:
        """What stands for a name or a path in the body of a start."""


class Tool(BaseModel):
    model_config = ConfigDict(
        extra="forbid", alias_generator=to_camel, use_attribute_docstrings=True
    )

    tool_name: ClassVar[str]
    is_read_only: ClassVar[bool] = False

    async def run(self, api: Api) -> Json:
        raise NotImplementedError


class Lint(Tool):
    """Check a script's `meta` and syntax. Nothing runs."""

    tool_name, is_read_only = "lint", True

    source: str

    async def run(self, api: Api) -> Json:
        verdict = await api.post("scripts", "lint", body={"source": self.source})
        verdict = {"ok": verdict.pop("valid")} | verdict
        return {key: value for key, value in verdict.items() if value is not None}


class ListWorkflows(Tool):
    """List what start_run can start by name: published workflows, with the inputs that each
    requires, and the scripts that come with Hookline."""

    tool_name, is_read_only = "list_workflows", True

    async def run(self, api: Api) -> Json:
        shown = ("name", "kind", "title", "when_to_use", "inputs", "admission")
        published = [
            {to_camel(key): each[key] for key in shown}
            for each in (await api.get("workflows"))["items"]
        ]
        metas = (read_script(ready.source_of(name) or "").meta for name in ready.NAMES)
        return {"workflows": published, "scripts": list(metas)}


class _Launching(Tool):
    source: str | None = None
    """A script's whole text. This needs the role author."""
    script_ref: str | None = None
    """A published or ready script's name or, over stdio, the path of a file in the folder."""
    args: Any = None
    """The script's `args`, or a workflow's inputs."""
    budget: Annotated[float, Field(gt=0)] | None = None
    """In tokens. Once they are spent, agent() throws."""
    concurrency: int | None = None
    """How many agents work at once, from 1 to 16."""
    harness: str | None = None
    """A coding agent that the operator has enabled, or `model` for Hookline's own loop."""

    async def _launch(self, api: Api, *path: str, **more: Any) -> Json:
        body = self.model_dump(include={"budget", "concurrency", "harness"}, exclude_none=True)
        body |= {"args": self.args} if "args" in self.model_fields_set else {}
        if self.source is not None and self.script_ref is not None:
            raise Invalid("give either `source` or `scriptRef`")
        if self.source is not None:
            if not (verdict := await Lint(source=self.source).run(api))["ok"]:
                return verdict
            body["source"] = self.source
        elif self.script_ref is not None:
            body |= await api.script(self.script_ref)
        started = {"ok": True} | runs.heading(await api.post(*path, body=body | more))
        # The session learns its script's name only once it has begun.
        name = read_script(body["source"]).name if "source" in body else body.get("name")
        return started | ({"name": name} if name else {})


class StartRun(_Launching):
    """Start a run, and return its runId at once. Give one of `source`, `scriptRef` and `workflow`.

    A script is plain JavaScript. It begins with `export const meta = { name, description }`, may
    await at its top level, and ends with `return`. Its globals: agent(prompt, { label, phase,
    schema, profile, isolation }), which gives text, a value that fits `schema`, or null;
    pipeline(items, ...stages); parallel(functions); phase(title); log(text); workflow(name, args);
    args; budget. It has no imports, timers, Date.now() or Math.random().
    """

    tool_name = "start_run"

    name: str | None = None
    """Not needed: a script's `meta` names it."""
    workflow: str | None = None
    """A published workflow of any kind. `args` are checked against the inputs that it requires."""
    message: str | None = None
    """With `workflow`: a pipeline's input, or a machine's first message."""
    trigger: str | None = None
    """With `workflow`. By default `manual`."""

    async def run(self, api: Api) -> Json:
        if sum(each is not None for each in (self.source, self.script_ref, self.workflow)) != 1:
            raise Invalid("give one of `source`, `scriptRef` and `workflow`")
        firing = self.model_dump(include={"message", "trigger"}, exclude_none=True)
        is_plain = isinstance(self.args, dict | None) and not self.model_dump(
            include={"budget", "concurrency", "harness"}, exclude_none=True
        )
        if self.workflow is not None and is_plain:
            body = firing | {"variables": self.args}
            session = await api.post("workflows", self.workflow, "sessions", body=body)
            return {"ok": True} | runs.heading(session)
        if firing:
            raise Invalid("`message` and `trigger` go only with `workflow` and an object of `args`")
        named = {} if self.workflow is None else {"name": self.workflow}
        return await self._launch(api, "scripts", "sessions", **named)


class ResumeRun(_Launching):
    """Run a script again as a new run, paying only for the calls that have changed or had no
    result. Give `source` or `scriptRef` for an edited script. All that is left out is as before.
    A run that is still going is stopped first. A paused one, given no more than its runId, goes on
    as itself. One that a crash has cut off needs no resuming."""

    tool_name = "resume_run"

    run_id: str
    rerun_failures: bool = False
    """Also repeat the calls that gave null."""

    async def run(self, api: Api) -> Json:
        more = {"rerun_failures": True} if self.rerun_failures else {}
        started = await self._launch(api, "sessions", self.run_id, "resume", **more)
        is_new = started["ok"] and started["runId"] != self.run_id
        return started | ({"resumedFrom": self.run_id} if is_new else {})


class GetRun(Tool):
    """Read a run's progress, and its result once it has one."""

    tool_name, is_read_only = "get_run", True

    run_id: str
    wait_ms: Annotated[int, Field(ge=0, le=300_000)] = 0
    """Hold the answer until the run has ended, or this long. It has no effect on the run."""
    view: Literal["summary", "full"] = "summary"
    """`full` has every agent, the log and the session."""
    include_result: bool = True
    log_tail_bytes: Annotated[int, Field(ge=0, le=1_000_000)] = 20_000

    async def run(self, api: Api) -> Json:
        deadline = time.monotonic() + self.wait_ms / 1000
        await api.get("sessions", self.run_id)
        # In slices, so that a call which is cancelled leaves little behind.
        while (seconds := min(deadline - (began := time.monotonic()), POLL_SECONDS)) > 0:
            session = await api.get("sessions", self.run_id, wait=seconds, until="finished")
            # A server that is stopping answers at once.
            if runs.state_of(session) != "running" or time.monotonic() - began < seconds / 2:
                break
        lines = runs.SUMMARY_LINES if self.view == "summary" else 20_000
        progress = await api.get("sessions", self.run_id, "progress", lines=lines)
        if self.view == "summary":
            return runs.summary(progress, with_result=self.include_result)
        return runs.in_full(
            progress, with_result=self.include_result, log_bytes=self.log_tail_bytes
        )


class ListRuns(Tool):
    """List runs, newest first."""

    tool_name, is_read_only = "list_runs", True

    limit: Annotated[int, Field(ge=1, le=100)] = 30
    state: runs.State | None = None

    async def run(self, api: Api) -> Json:
        found, cursor = list[Json](), None
        for _ in range(MAX_PAGES):
            size = 100 if self.state else self.limit
            page = await api.get("sessions", roots=True, limit=size, cursor=cursor)
            found += (each for each in page["items"] if self.state in (None, runs.state_of(each)))
            if len(found) >= self.limit or not (cursor := page["next"]):
                break
        return {"runs": [runs.heading(session) for session in found[: self.limit]]}


class ControlRun(Tool):
    """Steer a running script. `pause` lets no new agent start, and `resume` lifts that. `stop` ends
    its agents and then the run, and also cancels a workflow of another kind. `stop-agent` makes one
    call give null, and `restart-agent` begins it afresh. Ask the user before any stop."""

    tool_name = "control_run"

    run_id: str
    command: Annotated[str, Field(json_schema_extra={"enum": list(COMMANDS)})]
    agent_id: str | None = None
    """Such as `a3`."""
    reason: str | None = None

    async def run(self, api: Api) -> Json:
        command = COMMANDS.get(self.command, self.command)
        control = {"command": command, "agent": self.agent_id, "reason": self.reason}
        await api.post("sessions", self.run_id, "control", body=control)
        return {"runId": self.run_id, "control": control}


TOOLS: dict[str, type[Tool]] = {
    tool.tool_name: tool
    for tool in (Lint, ListWorkflows, StartRun, GetRun, ListRuns, ResumeRun, ControlRun)
}
