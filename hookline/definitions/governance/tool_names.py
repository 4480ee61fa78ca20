"""The tools that Hookline itself has, and what governance must know of each."""

from functools import cache
from typing import Literal

ADVANCE = "archmax_advance"
WAIT = "archmax_wait"
RESET = "archmax_reset"
RAISE = "archmax_raise"
GET_VARIABLES = "archmax_get_variables"
SET_VARIABLES = "archmax_set_variables"
GET_HISTORY = "archmax_get_history"
ADD_MESSAGE = "archmax_add_message"
NOTE = "archmax_note"
EVAL = "archmax_eval"
RUN = "archmax_run"
WRITE_TODOS = "write_todos"
REST = "rest__request"
DOWNLOAD = "files__download_file"
PRESIGN = "files__create_presigned_url"
PACK = "files__pack_files"
UNPACK = "files__unpack_file"
SET_ATTRIBUTES = "sessions__set_attributes"
READ_SUBJECT = "sessions__read_subject"
SEND = "channels__send"
MEMORY_TOOLS = ("memory__list", "memory__get", "memory__set", "memory__delete")
"""Only a pipeline's agents have these."""
DELEGATION_PREFIX = "archmax_workflow_"
EVERY_TOOL = "*"
SEPARATOR = "__"

Access = Literal["read", "write"]

FILE_TOOLS: dict[str, dict[str, Access]] = {
    "ls": {"path": "read"},
    "read_file": {"file_path": "read"},
    "write_file": {"file_path": "write"},
    "edit_file": {"file_path": "write"},
    "glob": {"path": "read"},
    "grep": {"path": "read"},
    "copy_file": {"source": "read", "destination": "write"},
    "move_file": {"source": "write", "destination": "write"},
    "remove_file": {"file_path": "write"},
}
"""Whatever their guards say, scratchpad/ is open to these, for they send nothing out."""

PATH_ARGUMENTS: dict[str, dict[str, Access]] = FILE_TOOLS | {
    RUN: {"file_path": "read"},
    DOWNLOAD: {"destination": "write"},
    PRESIGN: {"file_path": "read"},
    PACK: {"paths": "read", "destination": "write"},
    UNPACK: {"file_path": "read", "destination": "write"},
}
OTHER_ARGUMENTS: dict[str, tuple[str, ...]] = {
    "read_file": ("offset", "limit"),
    "write_file": ("content",),
    "edit_file": ("old_string", "new_string", "replace_all"),
    "glob": ("pattern",),
    "grep": ("pattern", "glob", "max_count", "output_mode"),
    **dict.fromkeys(("copy_file", "move_file", PACK, UNPACK), ("overwrite",)),
    RUN: ("args",),
    EVAL: ("code",),
    WRITE_TODOS: ("todos",),
    REST: ("method", "url", "headers", "body", "form", "connection"),
    DOWNLOAD: ("url", "connection", "overwrite"),
    PRESIGN: ("expires_in",),
    SET_ATTRIBUTES: ("attributes",),
    READ_SUBJECT: ("session",),
    SEND: ("channel", "text", "to", "subject"),
    "memory__get": ("key",),
    "memory__set": ("key", "value"),
    "memory__delete": ("key",),
}
"""All that is no path, for checking guards. A test holds this to the tools themselves."""
TAKES_PATH_ALIAS = ("read_file", "write_file", "edit_file")
"""These accept `path` for `file_path`."""
TAKES_URL = (REST, DOWNLOAD)
"""These have a `url`, and take their connection as an argument."""

DEFAULTS = (*FILE_TOOLS, RUN, WRITE_TODOS, EVAL)
ALWAYS_BLOCKED = ("eval", "task", NOTE)

_SHARED_CONTROLS = (ADVANCE, RAISE, GET_VARIABLES, SET_VARIABLES)
CONTROLS: dict[str, tuple[str, ...]] = {
    "agent": (*_SHARED_CONTROLS, WAIT, RESET),
    "code": (*_SHARED_CONTROLS, WAIT, GET_HISTORY, ADD_MESSAGE),
    "grader": (*_SHARED_CONTROLS, GET_HISTORY),
    "human": (),
    "hook": (),
    "eval": (),
}
"""By kind of caller, the tools that need no grant."""

ALL_CONTROLS = frozenset(name for names in CONTROLS.values() for name in names)
BUILT_IN = ALL_CONTROLS.union(
    DEFAULTS, PATH_ARGUMENTS, MEMORY_TOOLS, [REST, SET_ATTRIBUTES, READ_SUBJECT, SEND]
)
STAY_INSIDE = BUILT_IN.difference(TAKES_URL, [SEND])
"""No other system is given their arguments."""


def calls_out(tool: str) -> bool:
    """Whether it is `rest__request`, a connection's tool or an operator's."""
    return tool == REST or not (tool in BUILT_IN or tool.startswith(DELEGATION_PREFIX))


def split(tool: str, granted: str | None) -> tuple[str, str]:
    """A tool's connection and action. The connection that a grant names overrides the prefix."""
    prefix, separator, action = tool.partition(SEPARATOR)
    return (granted or prefix, action) if separator else (granted or "", tool)


def joined(connection: str, action: str) -> str:
    return f"{connection}{SEPARATOR}{action}"


def prefix_of(tool: str) -> str:
    """Its whole name if it has none, as a plugin's tool may."""
    return tool.partition(SEPARATOR)[0]


def arguments_of(tool: str) -> list[str]:
    """Of a built-in tool that is no control."""
    return [*PATH_ARGUMENTS.get(tool, ()), *OTHER_ARGUMENTS.get(tool, ())]


def canonical(tool: str, argument: str) -> str:
    return "file_path" if argument == "path" and tool in TAKES_PATH_ALIAS else argument


@cache
def never_for(caller: str) -> frozenset[str]:
    """The tools that no grant can give to such a caller."""
    agents_only = () if caller == "agent" else (WRITE_TODOS, EVAL, RUN)
    return ALL_CONTROLS.difference(CONTROLS[caller]).union(agents_only, ALWAYS_BLOCKED)
