"""The tools that the format itself names, and what governance must know of each."""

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
DELEGATION_PREFIX = "archmax_workflow_"
EVERY_TOOL = "*"

Access = Literal["read", "write"]

PATH_ARGUMENTS: dict[str, dict[str, Access]] = {
    "ls": {"path": "read"},
    "read_file": {"file_path": "read"},
    "write_file": {"file_path": "write"},
    "edit_file": {"file_path": "write"},
    "glob": {"path": "read"},
    "grep": {"path": "read"},
    "copy_file": {"source": "read", "destination": "write"},
    "move_file": {"source": "write", "destination": "write"},
    "remove_file": {"file_path": "write"},
    RUN: {"file_path": "read"},
}
TAKES_PATH_ALIAS = ("read_file", "write_file", "edit_file")
"""These accept `path` for `file_path`."""

DEFAULTS = (*PATH_ARGUMENTS, WRITE_TODOS, EVAL)
ALWAYS_BLOCKED = ("eval", "task", NOTE)

_SHARED_CONTROLS = (ADVANCE, RAISE, GET_VARIABLES, SET_VARIABLES)
CONTROLS: dict[str, tuple[str, ...]] = {
    "agent": (*_SHARED_CONTROLS, WAIT, RESET),
    "code": (*_SHARED_CONTROLS, WAIT, GET_HISTORY, ADD_MESSAGE),
    "grader": (*_SHARED_CONTROLS, GET_HISTORY),
    "human": (),
}
"""By type of state, the tools that need no grant."""

ALL_CONTROLS = frozenset(name for names in CONTROLS.values() for name in names)


def canonical(tool: str, argument: str) -> str:
    return "file_path" if argument == "path" and tool in TAKES_PATH_ALIAS else argument


@cache
def never_for(state_type: str) -> frozenset[str]:
    """The tools that no grant can give to such a state."""
    agents_only = () if state_type == "agent" else (WRITE_TODOS, EVAL, RUN)
    return ALL_CONTROLS.difference(CONTROLS[state_type]).union(agents_only, ALWAYS_BLOCKED)
