"""Commands for gateways and runtimes that share a database."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from hookline_cli import local, loop, options


def serve(
    role: Annotated[Literal["gateway", "runtime"], typer.Argument(help="What this process is.")],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, show_default="8400, or 8401 for a runtime")
    ] = None,
    data: options.Data = None,
) -> None:
    """Run one gateway or one runtime. Any number of each can share a database."""
    from hookline_cli.serving import cluster

    if port is None:
        port = options.PORT if role == "gateway" else options.PORT + 1
    loop.run(cluster.serve(role, *_storage(data), host, port))


def migrate(data: options.Data = None) -> None:
    """Bring the database's schema up to date. Several of these can run at once."""
    from hookline_cli.serving import cluster

    loop.run(cluster.migrate(*_storage(data)))


def readmit(data: options.Data = None) -> None:
    """Try again the records from Kafka that the database refused."""
    from hookline_cli.serving import cluster

    raise typer.Exit(0 if loop.run(cluster.readmit(*_storage(data))) else 1)


def _storage(data: Path | None) -> tuple[dict[str, str], Path]:
    variables = {name: value for name, value in os.environ.items() if value}
    # A replica that fell back on a SQLite file of its own would acknowledge what it then loses.
    if data is None and "HOOKLINE_DATABASE_URL" not in variables:
        raise typer.BadParameter(
            "set HOOKLINE_DATABASE_URL, or name a folder for SQLite with --data"
        )
    if data:
        local.prepare_data(data)
    return variables, data or options.HERE
