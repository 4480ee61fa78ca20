"""Every command with its arguments and options, as `--help` has them."""

import inspect
from collections.abc import Iterator
from typing import Any

import typer

from docs.reference.markdown import anchor, page, table
from hookline_cli.main import app


def commands(command: Any = None, name: str = "hookline") -> Iterator[tuple[str, Any]]:
    """Those that `--help` lists, by their whole names."""
    command = command or typer.main.get_command(app)
    yield name, command
    for word, below in getattr(command, "commands", {}).items():
        if not below.hidden:
            yield from commands(below, f"{name} {word}")


def commands_page() -> str:
    runnable = [
        (name, command)
        for name, command in commands()
        if name != "hookline" and getattr(command, "invoke_without_command", True)
    ]
    index = ((f"[{name}](#{anchor(name)})", _summary(command)) for name, command in runnable)
    blocks = [
        "# Commands",
        "The exit status is 0 for success, 1 for a failed check or run, and 2 for bad usage.\n"
        "Each has `--help`. See [Running a server](../operating.md).",
        table(["Command", "Purpose"], index),
    ]
    for name, command in runnable:
        helps = (each.get_help_record(typer.Context(command)) for each in command.params)
        rows = [(f"`{usage}`", meaning) for usage, meaning in helps]
        about = inspect.cleandoc(command.help)
        blocks += f"## {name}", about, table(["Argument", "Meaning"], rows)
    return page(*blocks)


def _summary(command: Any) -> str:
    return str(command.help.partition("\n\n")[0])
