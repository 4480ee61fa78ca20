"""`hookline mcp`"""

from typing import Annotated, Literal

import typer

from hookline_cli import loop
from hookline_cli.commands import options, script_options
from hookline_cli.runs.folder import Setup

app = typer.Typer(name="mcp")

Host = Annotated[Literal["claude", "codex", "cursor"], typer.Argument(help="The coding agent.")]
Harness = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Enables this harness, and makes it the default for runs."),
]


@app.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    directory: options.FolderOption = options.HERE,
    harness: Harness = None,
    model: script_options.Model = None,
    environment: options.Environment = None,
) -> None:
    """Serve MCP on standard input and output, or install that in a coding agent.

    With HOOKLINE_URL set, the tools work on that server. Otherwise runs are kept in this folder.
    """
    if context.invoked_subcommand is None:
        from hookline_cli.mcp.stdio import serve_stdio

        is_environment = any(directory.glob("workflows/*/workflow.*"))
        setup = Setup(str(directory.absolute()), is_environment, model, is_detached=True)
        loop.run(serve_stdio(setup, harness, environment))


@app.command()
def install(
    host: Host,
    harness: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Who does a script's agent() calls. `model` is Hookline's own loop.",
            show_default="the host itself",
        ),
    ] = None,
    user: Annotated[
        bool, typer.Option("--user", help="For all your projects, and not only this folder.")
    ] = False,
) -> None:
    """Add the server and its skill to a coding agent."""
    from hookline_cli.mcp import hosts

    for path in hosts.install(host, harness or host, for_user=user):
        print(f"Wrote {path}")


@app.command()
def uninstall(
    host: Host,
    user: Annotated[bool, typer.Option("--user", help="From your own settings.")] = False,
) -> None:
    """Remove the server and its skill from a coding agent."""
    from hookline_cli.mcp import hosts

    changed = hosts.uninstall(host, for_user=user)
    print("\n".join(f"Removed from {path}" for path in changed) or "Nothing was installed.")
