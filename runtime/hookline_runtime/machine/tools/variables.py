"""Reading and writing variables, and who may overwrite which."""

from typing import Annotated, Any

from pydantic import Field

from hookline.core.sessions import HOST_VARIABLES, RESERVED_VARIABLES
from hookline.core.snapshots import Locker
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.governance import tool_names
from hookline.definitions.reading.strict import VARIABLE
from hookline.definitions.references import Unresolved, descend
from hookline.definitions.signatures import signature_faults
from hookline_runtime.machine.tools.tool import Caller, Refusal, Tool
from hookline_runtime.machine.tools.workspace import sizes_of_files

MAX_VARIABLES = 1000
MAX_NAME = 100
MAX_TITLE = 200


class GetVariables(Tool):
    """Read the session's variables: all of them, one, or a part of one."""

    tool_name = tool_names.GET_VARIABLES

    name: str = ""
    path: str = ""
    """Keys and indexes inside the variable, such as items.0.id. -1 is a list's last."""

    async def run(self, caller: Caller) -> str:
        session, name, path = caller.context.session, self.name.strip(), self.path.strip()
        values = session.variables()

        def entry(name: str) -> dict[str, Any]:
            locked = name in HOST_VARIABLES or bool(session.snapshot.variables[name].locker)
            return {"value": values[name], "locked": locked}

        if path and not name:
            raise Refusal("`path` needs a `name`")
        if not name:
            return to_json({name: entry(name) for name in values})
        try:
            value = descend(values, [name, *(path.split(".") if path else ())])
        except Unresolved as error:
            raise Refusal(str(error)) from None
        return to_json({"value": value} if path else entry(name))


class SetVariables(Tool):
    """Store variables. Each is replaced whole, and either all are stored or none."""

    tool_name = tool_names.SET_VARIABLES

    variables: Annotated[dict[str, Any], Field(min_length=1)]
    """Names, in lower case with underscores, and their JSON values."""
    lock: bool = False
    """Keep them from being changed."""

    async def run(self, caller: Caller) -> str:
        context = caller.context
        if len(context.session.snapshot.variables.keys() | self.variables) > MAX_VARIABLES:
            raise Refusal(f"a session holds at most {MAX_VARIABLES:,} variables")
        values: dict[str, Any] = {}
        lockers: dict[str, Locker] = {}
        for name, value in self.variables.items():
            values[name] = self._accepted(caller, name, value)
            if self.lock or name in context.state.locks:
                lockers[name] = "agent" if caller.is_model else "code"
        if returned := [entry for entry in context.returns if entry.name in values]:
            sizes = await sizes_of_files(context, returned, values)
            if faults := signature_faults(returned, values, context.session.now, sizes):
                raise Refusal("; ".join(faults))
        context.session.set_variables(values, lockers)
        return f"Set {', '.join(values)}{' (locked)' if self.lock else ''}."

    def _accepted(self, caller: Caller, name: str, value: Any) -> Any:
        context = caller.context
        if not VARIABLE.fullmatch(name) or len(name) > MAX_NAME:
            raise Refusal(
                f"{excerpt(name)!r} is not a variable name. Use a-z, then a-z, 0-9 and _."
            )
        if (owner := context.workflow.owners.get(name, context.slug)) != context.slug:
            raise Refusal(f"only the state {owner} may write {name}")
        if name in RESERVED_VARIABLES or _is_locked(caller, name):
            raise Refusal(f"{name} is locked")
        is_authors = caller.kind in ("code", "hook")
        if name in context.progress.approved and not is_authors:
            raise Refusal(f"{name} has been approved as it is")
        if name != "title":
            return value
        if self.lock:
            raise Refusal("title cannot be locked")
        title = value.strip() if isinstance(value, str) else ""
        if len(title.splitlines()) != 1 or len(title) > MAX_TITLE:
            raise Refusal(f"title must be one line of 1 to {MAX_TITLE} characters")
        return title


def _is_locked(caller: Caller, name: str) -> bool:
    context = caller.context
    held = context.session.snapshot.variables.get(name)
    if held is None or held.locker is None:
        return False
    if held.locker in ("host", "caller"):
        return True
    # A script's lock outlasts a reset, so its own state must be able to work the value out anew.
    revisited = (
        held.locker == "code"
        and held.state == context.slug
        and held.seq <= context.progress.entered
    )
    return not (revisited or name in context.state.locks)
