"""Reading and checking `workflow.mjs`. The engine parses its body, and runs none of it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import quickjs

from hookline.core.errors import Invalid, Unreadable
from hookline.core.launches import Phase
from hookline.core.texts import excerpt
from hookline.core.values import parse_json
from hookline.definitions.javascript import MAX_SCRIPT_BYTES
from hookline.definitions.reading.problems import Position, Problem

SUFFIXES = (".mjs", ".js")
MAX_PHASES = 200

_GAP = r"(?:\s|//[^\n]*|/\*.*?\*/)*+"
_OPENING = re.compile(rf"{_GAP}(export)\b{_GAP}const\b{_GAP}meta{_GAP}={_GAP}", re.DOTALL)
_SPACE = re.compile(_GAP, re.DOTALL)
_TOKEN = re.compile(
    r"""[{}\[\],:]|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
    r"|[-+]?\.?\d(?:[eE][-+]|[\w.])*+|(?:true|false|null)(?![\w$])"
    rf"|[\w$]++(?={_GAP}:)",
    re.DOTALL,
)
_MODULE_SYNTAX = re.compile(r"\s*(import|export)\b(?!\s+const\s+meta\b)")
_FORM = "export const meta = { name: '…', description: '…' }"


class ScriptFile(NamedTuple):
    source: str
    meta: dict[str, Any]
    phases: list[Phase]
    function: str
    """Given a script's own `args` and `workflow`, this makes its body. Lines keep their numbers."""

    @property
    def name(self) -> str:
        return excerpt(self.meta["name"], 200)


class BadScript(Invalid):
    def __init__(self, part: str, message: str, position: Position) -> None:
        super().__init__(f"{part}: {message} (line {position.line})")
        self.message, self.position = f"{part}: {message}", position

    def in_file(self, file: str) -> Problem:
        return Problem(file, self.position, (), "error", self.message)


@lru_cache(maxsize=64)
def read_script(source: str) -> ScriptFile:
    if len(source) > MAX_SCRIPT_BYTES:
        raise BadScript("body", "the script is larger than 1 MB", Position())
    text = re.sub(r"\A\ufeff?#!", "//", source).removeprefix("\ufeff")
    if not (opening := _OPENING.match(text)):
        at = _place(text, _skip(text, 0))
        raise BadScript("meta", f"after any comments, a script begins with `{_FORM}`", at)
    meta = _literal(text, opening.end())
    if fault := next(_faults(meta), None):
        raise BadScript("meta", fault, _place(text, opening.end()))
    body = f"{text[: opening.start(1)]}      {text[opening.end(1) :]}"
    function = f"((args, workflow) => ({{ async script() {{ {body}\n}} }}).script)"
    # No `}` in the body can close both of these.
    for wrapped in (f"async function script() {{ {body}\n}}", function):
        _parse(wrapped, text)
    phases = [Phase(each["title"], each.get("detail")) for each in meta.get("phases", ())]
    return ScriptFile(source, meta, phases, function)


def _literal(text: str, start: int) -> dict[str, Any]:
    at, depth, last = start, 0, ":"
    while depth or at == start:
        token = _TOKEN.match(text, at)
        is_value = token is not None and token[0] not in tuple("}],:")
        if not token or (is_value and last not in tuple("{[,:")) or not (depth or token[0] == "{"):
            found = excerpt(text[at:].partition("\n")[0], 30)
            rule = "it must be a plain object, with no variables, calls, spreads or backticks"
            what = f"but has `{found}`" if found else "but is not closed"
            raise BadScript("meta", f"{rule}, {what}", _place(text, at))
        last, end = token[0], token.end()
        depth += (last in ("{", "[")) - (last in ("}", "]"))
        at = _skip(text, end)
    try:
        written = quickjs.Context().eval(f"String(JSON.stringify({text[start:end]}))")
        meta: dict[str, Any] = parse_json(written)
    except (quickjs.JSException, Unreadable) as error:
        raise BadScript("meta", str(error).splitlines()[0], _place(text, start)) from None
    return meta


def _faults(meta: dict[str, Any]) -> Iterator[str]:
    for key in ("name", "description"):
        if not _is_text(meta.get(key)):
            yield f"`{key}` is required, and must be text"
    if not isinstance(meta.get("whenToUse", ""), str):
        yield "`whenToUse` must be text"
    if not isinstance(phases := meta.get("phases", []), list) or len(phases) > MAX_PHASES:
        yield f"`phases` must be a list of at most {MAX_PHASES}"
    for phase in phases:
        if not (isinstance(phase, dict) and _is_text(phase.get("title"))):
            yield "each of `phases` must be like { title: 'Scan' }"
        if not isinstance(phase.get("detail", ""), str):
            yield "a phase's `detail` must be text"


def _parse(code: str, text: str) -> None:
    try:
        quickjs.Context().eval(f"throw 'parsed'; {code}")
    except quickjs.JSException as error:
        if (message := str(error)).startswith("parsed"):
            return
    lines, where = text.rstrip().split("\n"), re.search(r"<input>:(\d+):(\d+)", message)
    line = min(int(where[1]), len(lines)) if where else 1
    # The first line has the wrapper before it.
    column = int(where[2]) if where and 1 < int(where[1]) == line else 1
    message = message.splitlines()[0]
    if _MODULE_SYNTAX.match(lines[line - 1]):
        message = "a script has no imports, and exports only `meta`. It ends with `return`."
    raise BadScript("body", message, Position(line, column))


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _skip(text: str, at: int) -> int:
    gap = _SPACE.match(text, at)
    return gap.end() if gap else at


def _place(text: str, at: int) -> Position:
    return Position(text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at))
