"""What can be known of a script without running it. The engine only parses here."""

import re
from typing import NamedTuple

import quickjs

from hookline.definitions.reading.problems import Position

MAX_SCRIPT_BYTES = 1_000_000

_HARNESS_IMPORT = re.compile(
    r"^[ \t]*import\b((?!\bimport\b)[\w\s{},*$])*+"
    r"""["']@archmax-ai/harness(/[^"'\n]*)?["'][ \t]*;?""",
    re.MULTILINE,
)
_END = "<end of script>"


class ScriptFault(NamedTuple):
    position: Position
    message: str


def runnable(source: str) -> str:
    """`source` with its imports of the harness blanked, since those names are globals."""
    source = re.sub(r"\A#!", "//", source)
    return _HARNESS_IMPORT.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source)


def find_fault(source: str) -> ScriptFault | None:
    # Imports are resolved after parsing and before running, so one that fails stops it there.
    guarded = f"import '{_END}';\n{source}"
    message = _module_error(guarded)
    if _END in message:
        message = _module_error(f"{source}\n;import '{_END}'")
        if _END in message:
            return None
        name = message.partition("'")[2].rpartition("'")[0]
        named = re.search(rf"""(from|import)\s*["']{re.escape(name)}["']""", source)
        line = source.count("\n", 0, named.start() if named else 0) + 1
        return ScriptFault(
            Position(line), f"scripts cannot import {name!r}. Use the global `tools`."
        )
    where = re.search(r"<input>:(\d+):(\d+)", message)
    position = Position(int(where[1]) - 1, int(where[2])) if where else Position()
    return ScriptFault(position, message.splitlines()[0])


def is_regex(pattern: str) -> bool:
    context = quickjs.Context()
    context.set("pattern", pattern)
    return bool(context.eval("try { RegExp(pattern); true } catch { false }"))


def _module_error(source: str) -> str:
    try:
        quickjs.Context().module(source)
    except quickjs.JSException as error:
        return str(error)
    raise AssertionError("a module whose import cannot be resolved was run")
