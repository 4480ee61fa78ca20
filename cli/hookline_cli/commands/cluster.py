"""Commands for gateways and runtimes that share a database."""

from typing import Annotated, Literal

import typer

from hookline_cli import loop
from hookline_cli.client.server import PORT
from hookline_cli.commands import options
from hookline_cli.local.data import prepare_data
from hookline_cli.local.variables import ProcessVariables


def serve(
    role: Annotated[Literal["gateway", "runtime"], typer.Argument(help="What this process is.")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            help="The port to listen on. With 0, a free one.",
            show_default="8400, or 8401 for a runtime",
        ),
    ] = None,
    data: options.Data = None,
) -> None:
    """Run one gateway or one runtime. Any number of each can share a database.

    Like `migrate` and `readmit`, it reads no `.env`.
    """
    from hookline_cli.serving import cluster

    if port is None:
        port = PORT if role == "gateway" else PORT + 1
    variables = ProcessVariables()
    loop.run(cluster.serve(role, variables, options.sqlite_folder(data, variables), host, port))


def migrate(data: options.Data = None) -> None:
    """Bring the database's schema up to date. Several of these can run at once."""
    from hookline_cli.serving import cluster

    variables = ProcessVariables()
    folder = options.sqlite_folder(data, variables)
    if data:
        prepare_data(data)
    loop.run(cluster.migrate(variables, folder))


def readmit(data: options.Data = None) -> None:
    """Try again the records from Kafka that the database refused."""
    from hookline_cli.serving import cluster

    variables = ProcessVariables()
    is_done = loop.run(cluster.readmit(variables, options.sqlite_folder(data, variables)))
    raise typer.Exit(0 if is_done else 1)
