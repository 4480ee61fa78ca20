"""The allow and forbid lists of `workflow.yaml`, for tools, skills and mounts."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator

from hookline.core.values import as_text
from hookline.definitions.governance import paths
from hookline.definitions.reading.strict import NonBlank, Strict, one_or_many, rule, short_form
from hookline.definitions.references import Template

Grant = TypeVar("Grant")
Denial = TypeVar("Denial")

_Glob = Annotated[
    Template,
    AfterValidator(paths.check_glob),
    BeforeValidator(
        lambda value: as_text(value) if isinstance(value, int | float) else value,
        json_schema_input_type=str | float | bool,
    ),
]
_Globs = Annotated[list[_Glob], rule(bool, "list one glob or more"), one_or_many(_Glob)]


class CallRule(Strict):
    tool: NonBlank
    """A tool's name. In a denial or an approval, `"*"` is every tool."""
    args: dict[str, _Globs] | None = None
    """Each named argument must match one of its globs. A dotted name reaches a nested one."""
    paths: _Globs | None = None
    """Globs for the tool's path arguments. Not used when `args` is present."""
    connection: NonBlank | None = None
    """The connection that the call goes through."""

    @property
    def globs(self) -> list[str]:
        if self.args is not None:
            return [glob for globs in self.args.values() for glob in globs]
        return self.paths or []

    @property
    def guarded(self) -> bool:
        return bool(self.globs)


class ToolRule(CallRule):
    source: Literal["ap", "mcp"] | None = None
    """Where the format says that the tool comes from. Either way it needs a connection."""


MountName = Annotated[
    str,
    rule(
        lambda name: paths.is_plain(name) and name[0] != "/" and not paths.has_magic(name),
        "is not a mount name. Write one like docs or docs/hr, with no glob or outer slash.",
    ),
]


class MountGrant(Strict):
    mount: MountName
    """A name under `mounts` in hookline.yaml."""
    access: Literal["read", "read_write"] | None = None
    """It is writable only if hookline.yaml says so too."""


ToolEntry = Annotated[ToolRule, short_form(ToolRule, "tool")]
MountEntry = Annotated[MountGrant, short_form(MountGrant, "mount")]


class WorkflowLists(Strict, Generic[Grant, Denial]):
    allow_always: list[Grant] | None = None
    """Granted to every state."""
    forbid_always: list[Denial] = []
    """Denied to every state, hook and sub-workflow, whatever is granted."""


class StateLists(Strict, Generic[Grant, Denial]):
    allow: list[Grant] | None = None
    """Granted to this state."""
    forbid: list[Denial] = []
    """Denied to this state, whatever is granted."""


class WorkflowTools(WorkflowLists[ToolEntry, ToolEntry]): ...


class WorkflowSkills(WorkflowLists[str, str]): ...


class WorkflowMounts(WorkflowLists[MountEntry, MountName]): ...


class StateTools(StateLists[ToolEntry, ToolEntry]): ...


class StateSkills(StateLists[str, str]): ...


class StateMounts(StateLists[MountEntry, MountName]): ...
