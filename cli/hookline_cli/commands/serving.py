"""Commands that serve workflows on this machine."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hookline_cli import loop
from hookline_cli.client.server import PORT
from hookline_cli.commands import options
from hookline_cli.local.data import DATA
from hookline_cli.local.variables import ProcessVariables


def demo(port: options.Port = PORT) -> None:
    """Serve the example, send it a signed webhook, and print the approval link.

    It works on scratch storage, and keeps nothing.
    """
    from hookline_cli.serving.demo import run_demo

    loop.run(run_demo(port))


def up(
    directory: options.Folder = options.HERE,
    port: options.Port = PORT,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="The folder for its keys and, unless HOOKLINE_DATABASE_URL is set, for SQLite.",
            show_default="DIR/.hookline",
        ),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Publish each valid change.")] = False,
    notify: Annotated[
        Literal["terminal"] | None, typer.Option(help="Print approval links, and send none.")
    ] = None,
    values: options.Vars = None,
) -> None:
    """Publish a folder as the environment `default`, and serve it.

    It loads DIR/.env, migrates the database, and runs a gateway and a runtime on 127.0.0.1.
    """
    from hookline_cli.serving.up import Server

    server = Server(
        directory, data or directory / DATA, port, ProcessVariables(directory),
        values=dict(values or ()), terminal_only=notify == "terminal", is_watching=watch,
    )  # fmt: skip
    loop.run(server.serve())
