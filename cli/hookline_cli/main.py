"""The command tree. Commands import what they need when they run, so that `--help` is quick."""

import gc
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hookline.core.errors import HooklineError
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


app = typer.Typer(
    cls=_Sections,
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

        print(f"hookline {version('hookline')}")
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
    try:
        app(prog_name="hookline")
    except HooklineError as error:
        print(f"hookline: {error}", file=sys.stderr)
        sys.exit(1)
