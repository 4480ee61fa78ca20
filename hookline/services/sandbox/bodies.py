"""Turns a hook or an evaluation into a function that returns its result. Lines keep their numbers.

The function is given `$argument`, for a default export, and `$declare`, which makes a global of
one of its variables.
"""

import json
import re

from hookline.services.sandbox.completion import returning_last
from hookline.services.sandbox.syntax import Parser, function_of

KEPT_FUNCTIONS = 1000
KEPT_CHARACTERS = 4_000_000

_STRICT = re.compile(r"""(?:\s|//[^\n]*|/\*.*?\*/)*+(["'])use strict\1""", re.DOTALL)
_MODULE_SYNTAX = re.compile(
    r"""\b(?:import\b[\w\s{},*$]*|export\b[\w\s{},*$]*\bfrom\s*)["'](?P<module>[^"'\n]*)"""
    r"|\bexport\s+default\b\s*(?P<function>(?:async[ \t]+)?function\b[\s*]*(?P<name>[\w$]*))?"
    r"|\bexport\s*\{(?P<list>[^}]*)\}"
    r"|(?P<named>\bexport\s+)(?=const|let|var|class|function|async)"
)
_AS_DEFAULT = re.compile(r"([\w$]+)\s+as\s+default\b")

_made: dict[tuple[str, str], str] = {}


class _Refused(Exception):
    def __init__(self, message: str, line: int) -> None:
        self.body = "\n" * (line - 1) + f"throw new SyntaxError({json.dumps(message)})"


def function_text(kind: str, source: str, deadline: float) -> str:
    """A source with a fault gives a function that throws it, from the same line."""
    if (kind, source) not in _made:
        size = sum(len(key[1]) + len(text) for key, text in _made.items())
        if len(_made) >= KEPT_FUNCTIONS or size > KEPT_CHARACTERS:
            _made.clear()
        parser = Parser(deadline, strict=kind == "hook" or bool(_STRICT.match(source)))
        try:
            body = _body(source, parser, declares=kind == "eval")
        except _Refused as refusal:
            body = refusal.body
        _made[kind, source] = function_of(body, "$argument, $declare")
    return _made[kind, source]


def _body(source: str, parser: Parser, *, declares: bool) -> str:
    code, main = source, None
    if not parser.accepts(source):
        code, main = _without_exports(source, parser)
        if fault := parser.fault(code):
            place = re.search(r"<input>:(\d+)", fault)
            line = min(int(place[1]) if place else 1, source.rstrip().count("\n") + 1)
            raise _Refused(fault.splitlines()[0].removeprefix("SyntaxError: "), line)
    declarations = "".join(
        f'$declare("{name}", () => {name}, ($new) => {name} = $new); '
        for name in (parser.declared(code) if declares else ())
        if name != "$default"
    )
    code = f"{code}\n;return {main}($argument)" if main else returning_last(code, parser)
    return parser.directive + declarations + code


def _without_exports(source: str, parser: Parser) -> tuple[str, str | None]:
    """The code of a module, and the name that its default export has there."""
    code, main, done = "", None, 0
    for found in _MODULE_SYNTAX.finditer(source):
        before = code + source[done : found.start()]
        if not parser.is_whole(before):
            continue
        if found["module"] is not None:
            message = f"scripts cannot import {found['module']!r}. Use the global `tools`."
            raise _Refused(message, before.count("\n") + 1)
        head = ""
        if found["list"] is not None:
            main = renamed[1] if (renamed := _AS_DEFAULT.search(found["list"])) else main
        elif found["function"]:
            main = found["name"] or "$default"
            head = " ".join([*found["function"].removesuffix(main).split(), main])
        elif not found["named"]:
            main, head = "$default", "const $default = "
        code, done = before + ";" + "\n" * found[0].count("\n") + head, found.end()
        parser.strict = True
    return code + source[done:], main
