"""CEL over a delivery.

The engine converts all that it is handed at every evaluation, which for a large payload costs far
more than the expression. So it is handed only the parts that the expression names, and a plain path
is read without it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Annotated, Any

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_encoders, ext_lists, ext_math, ext_optional, ext_strings
from pydantic import PlainValidator

from hookline.core.errors import Invalid, Unreadable
from hookline.core.texts import excerpt
from hookline.core.values import clean, to_json
from hookline.definitions.reading.problems import did_you_mean

NAMES: tuple[str, ...] = ("body", "headers", "query", "event", "id")
MAX_LENGTH = 10_000

_NAMES: ContextVar[tuple[str, ...]] = ContextVar("names", default=NAMES)
_ABSENT = re.compile(
    r"NOT_FOUND: |[A-Z_]+: (Index error|Applying SELECT|Invalid container type: 'null_type')"
)
_MIXED = re.compile(r"_[-+*/]_.*\((double, u?int(64)?|u?int(64)?, double)\)")

_Tree = dict[str, "_Tree"] | None
"""The keys that are wanted of a value, or None for all of it."""


class EvaluationError(Invalid):
    pass


class MissingField(EvaluationError):
    pass


@contextmanager
def seeing(names: tuple[str, ...]) -> Iterator[None]:
    """What the expressions that are read within the block may name."""
    token = _NAMES.set(names)
    try:
        yield
    finally:
        _NAMES.reset(token)


@cache
def _environment(names: tuple[str, ...]) -> cel.Env:
    extensions = [
        ext_encoders.ExtEncoders(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
    return cel.NewEnv(variables=dict.fromkeys(names, cel.Type.DYN), extensions=extensions)


class Expression:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise ValueError(f"an expression has at most {MAX_LENGTH:,} characters")
        self.source = source = source.strip()
        names = _NAMES.get()
        try:
            self._program = _environment(names).compile(source)
        except RuntimeError as error:
            raise ValueError(_explain_syntax(source, str(error))) from None
        a_path = rf"(?:{'|'.join(names)})(?:\.[A-Za-z_]\w*)*"
        self._plain = source.split(".") if re.fullmatch(a_path, source, re.ASCII) else None
        # A mention inside a string literal, or a division taken for a call, only hands over more.
        found = re.findall(rf"\b({a_path})\b(\s*[(/])?", source, re.ASCII)
        mentions = [(path.split("."), call) for path, call in found]
        self._mentioned = [path[:-1] if call and path[1:] else path for path, call in mentions]
        self._wanted = _tree_of(self._mentioned)

    def evaluate(self, scope: dict[str, Any]) -> Any:
        if self._plain:
            value, depth = _follow(scope, self._plain)
            if depth < len(self._plain):
                raise MissingField(f"{'.'.join(self._plain[: depth + 1])} is missing")
            return value
        try:
            result = self._program.eval(data=_only(scope, self._wanted))
            value = result.plain_value()
            if result.type() != cel.Type.ERROR:
                return value if isinstance(value, bool) else clean(msgspec.to_builtins(value))
        except (RuntimeError, TypeError, ValueError, OverflowError, Unreadable) as error:
            raise EvaluationError(excerpt(str(error), 200)) from None
        message = excerpt(re.sub(r"^[A-Z_]+: ", "", str(value)), 200)
        if _ABSENT.match(str(value)):
            raise MissingField(self._missing(scope) or f"a field is missing ({message})")
        raise EvaluationError(_with_hint(message))

    def _missing(self, scope: dict[str, Any]) -> str | None:
        for path in self._mentioned:
            if (depth := _follow(scope, path)[1]) < len(path):
                return f"{'.'.join(path[: depth + 1])} is missing"
        return None


def _follow(value: Any, path: list[str]) -> tuple[Any, int]:
    """What lies along `path`, and how many of its steps exist."""
    for depth, key in enumerate(path):
        if not isinstance(value, dict) or key not in value:
            return value, depth
        value = value[key]
    return value, len(path)


def _tree_of(paths: list[list[str]]) -> _Tree:
    if [] in paths:
        return None
    keys = {path[0] for path in paths}
    return {key: _tree_of([path[1:] for path in paths if path[0] == key]) for key in keys}


def _only(value: Any, tree: _Tree) -> Any:
    if tree is None or not isinstance(value, dict):
        return value
    return {key: _only(value[key], below) for key, below in tree.items() if key in value}


def _with_hint(message: str) -> str:
    if _MIXED.search(message):
        return f"{message}. Make both sides doubles, as in double(body.amount) * 100.0"
    return message


def _explain_syntax(source: str, error: str) -> str:
    first = re.search(r"<input>:\d+:(\d+): (.*)", error)
    message = re.sub(r" \(in container ''\)| \[[A-Z_]+\]", "", first[2] if first else error)
    if unknown := re.match(r"undeclared reference to '(\w+)", message):
        if re.search(rf"\b{unknown[1]}\s*\(", source):
            return f"CEL has no function {unknown[1]!r}"
        names = _NAMES.get()
        advice = did_you_mean(unknown[1], names) or """ Text needs its own quotes: '"like this"'."""
        return f"{unknown[1]!r} is unknown; expressions see {', '.join(names)}.{advice}"
    if "unexpected token" in message:
        message += ". Compare with ==, and join conditions with && or ||."
    elif "unexpected character" in message and first:
        message += f" {source[int(first[1]) - 1 :][:1]!r}" if "\n" not in source else ""
    return f"not valid CEL{f' at character {first[1]}' if first else ''}: {_with_hint(message)}"


def compile_cel(value: Any) -> Expression:
    if not isinstance(value, str | int | float):
        raise ValueError(
            "expected a CEL expression. Put quotes around one that starts with [ or {."
        )
    return Expression(value if isinstance(value, str) else to_json(value))


Cel = Annotated[Expression, PlainValidator(compile_cel, json_schema_input_type=str | float | bool)]
