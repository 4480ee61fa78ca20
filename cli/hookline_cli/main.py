"""The command tree. Commands import what they need when they run, so that `--help` is quick."""

import gc
import io
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hookline.core.errors import HooklineError
from hookline.core.texts import clean_text
from hookline_cli.commands import (
    audit,
    catalog,
    cluster,
    decisions,
    deliveries,
    drill,
    evaluations,
    folders,
    keys,
    mcp,
    memory,
    notices,
    package,
    pull,
    run,
    schedules,
    send,
    serving,
    sessions,
    versions,
    workflows,
)


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict[str, list[tuple[str, str]]](list)
        for name, command in self.commands.items():
            if not command.hidden:
                title = getattr(command, "rich_help_panel", None) or "Commands"
                sections[title].append((name, command.get_short_help_str(limit=200)))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


class _Root(_Sections):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for word in args:
            if word != clean_text(word):
                raise typer.BadParameter(f"{clean_text(word)!r} is not UTF-8 text")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Whatever is not Hookline's own fault ends as a message, with the status 1."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                _flush()
        except HooklineError as error:
            cause = str(error)
        except KeyboardInterrupt:
            cause = "interrupted"
        except BrokenPipeError:
            raise  # Typer ends quietly, as `| head` expects.
        except OSError as error:
            cause = error.strerror or str(error)
            if path := error.filename2 or error.filename:
                cause = f"cannot use {path}: {cause}"
        print(f"hookline: {cause}", file=sys.stderr)
        raise typer.Exit(1)


def _flush() -> None:
    """Left to the exit, a closed pipe or a full disk would be reported as Python's own fault."""
    try:
        sys.stdout.flush()
    except OSError:
        sys.stdout = io.StringIO()
        raise


app = typer.Typer(
    cls=_Root,
    # Drawing help with Rich would double the time that it takes.
    rich_markup_mode=None,
    help="Turn webhooks into durable agent workflows, with human approval by link.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, list[Callable[..., None]]] = {
    "On this machine": [
        serving.demo,
        folders.init,
        folders.validate,
        evaluations.test,
        serving.up,
        run.run,
        run.scripts,
        folders.schema,
    ],
    "With a server": [send.send, evaluations.rehearse, folders.publish, pull.pull],
    "For a cluster": [cluster.serve, cluster.migrate, cluster.readmit, drill.drill],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
for group in (
    *(versions, workflows, sessions, deliveries, decisions),
    *(notices, schedules, memory, keys, audit),
):
    app.add_typer(group.app, cls=_Sections, rich_help_panel="With a server")
for group in (mcp, package, catalog):
    app.add_typer(group.app, cls=_Sections, rich_help_panel="On this machine")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"hookline {version('hookline')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # At the default, collections take a fifth of the start-up.
    gc.set_threshold(20_000, 20, 20)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    # Not all text can be written in the terminal's encoding.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="hookline")
