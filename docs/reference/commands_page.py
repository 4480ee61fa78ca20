"""Every command with its arguments and options, as `--help` has them."""

import inspect
import re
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
        rows = [_row(*each) for each in helps]
        about = inspect.cleandoc(command.help)
        blocks += f"## {name}", about, table(["Argument", "Default", "Meaning"], rows)
    return page(*blocks)


def _row(usage: str, help: str) -> tuple[str, str, str]:
    """`--help` ends a line with notes in brackets, such as `[default: 5; 1<=x<=10]`."""
    meaning, _, notes = help.partition("  [")
    default = ""
    for note in filter(None, notes.removesuffix("]").split("; ")):
        if given := re.fullmatch(r"default: (?:\((.*)\)|(.*))", note):
            default = given[1] or f"`{given[2]}`"
        elif span := re.fullmatch(r"([\d.]+)<=x<=([\d.]+)", note):
            meaning += f" From {float(span[1]):,.16g} to {float(span[2]):,.16g}."
        elif note == "required":
            default = note
        else:
            meaning += f" {note.replace('x>=', 'At least ').replace('env var:', 'Also')}."
    usage = usage.replace(" range>", ">")
    if not usage.startswith("-"):
        usage = re.sub(r" <\w+>", "", usage)
    return f"`{usage}`", default, meaning


def _summary(command: Any) -> str:
    return str(command.help.partition("\n\n")[0])
