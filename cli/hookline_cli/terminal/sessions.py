"""A session, its events and a script's result on the terminal."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from hookline_cli.terminal.output import fields, print_one


def print_session(session: dict[str, Any], as_json: bool) -> None:
    if not as_json:
        own = {k: v for k, v in session["variables"].items() if k not in ("session", "triggers")}
        usage = session["usage"] if any(session["usage"].values()) else None
        session = session | {"variables": own, "usage": usage}
    print_one(session, as_json)


def print_events(events: Iterable[dict[str, Any]]) -> None:
    for event in events:
        seq, at, kind, _ = (event.pop(name, None) for name in ("seq", "at", "type", "payload"))
        print(f"{seq:4}  {at}  {kind:17}  {fields(event)}")


def print_output(output: Any) -> None:
    """A pipe gets it as it is."""
    text = output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False)
    print(printable(text) if sys.stdout.isatty() else text)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)
