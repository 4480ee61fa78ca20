"""Reading what a worker says of a script, and telling the script's author why it stopped."""

import re
import zlib
from typing import Any, NamedTuple

import msgspec

from hookline.core.errors import Unreadable
from hookline.core.scripts import Limits
from hookline.core.values import may_be_unsafe, parse_json, to_json

MAX_REPORT = 32_000_000

# The levels around a variable's value: report, calls, call, arguments, variables.
_WRAPPING = 5
NO_MEMORY = re.compile(r"(Internal|Syntax)Error: out of memory.*|InternalError|")
# Text given to `eval`, `Function` or `JSON.parse` has frames too, with line numbers of its own.
_FRAME = re.compile(r"at (?!<eval> |anonymous ).*\(<input>:(\d+)|\A\s*at <input>:(\d+):\d+\s*\Z")


class Stopped(Exception):
    """The script cannot go on, and what it left in its interpreter is not to be relied on."""


class Report(NamedTuple):
    calls: list[tuple[str, Any]]
    lines: list[str]
    result: list[str] | None
    """None until it ends. Then empty, or the message and the stack of what it threw."""
    value: str | None

    def checksum(self) -> int:
        # Not the stack, whose lines move when the prelude changes.
        seen = self._replace(result=self.result and self.result[:1])
        return zlib.crc32(to_json(seen).encode())


_REPORT = msgspec.json.Decoder(Report)


def parse(text: str) -> Report:
    if len(text) > MAX_REPORT:
        raise Stopped(f"the script's tool calls and output exceed {MAX_REPORT // 1_000_000} MB")
    try:
        return _REPORT.decode(to_json(parse_json(text, _WRAPPING)) if may_be_unsafe(text) else text)
    except (Unreadable, msgspec.DecodeError) as error:
        raise Stopped(f"the script's tool calls cannot be read: {error}") from None


def explain(limits: Limits, lines: range, message: str, stack: str = "") -> str:
    """What the script threw, with its line. Stops it if that was for want of memory."""
    message = message.strip()
    if NO_MEMORY.fullmatch(message):
        raise Stopped(f"the script {needs_memory(limits)}")
    # With no memory left for an error object, the engine throws null, just as a script can.
    if message == "null":
        raise Stopped(f"the script {needs_memory(limits)}, or it threw null")
    frames = (int(called or compiled) for called, compiled in _FRAME.findall(stack))
    line = next((lines.index(frame) + 1 for frame in frames if frame in lines), None)
    return f"{message} (line {line})" if line else message


def needs_memory(limits: Limits) -> str:
    return f"needs more than {limits.memory} bytes (settings.memoryLimitBytes)"
