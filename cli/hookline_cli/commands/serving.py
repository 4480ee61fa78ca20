"""Commands that serve workflows on this machine."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hookline_cli import loop, options

if TYPE_CHECKING:
    from hookline_cli.serving.up import Server


def demo(port: options.Port = options.PORT) -> None:
    """Serve the example, send it a signed webhook, and print the approval link."""
    from hookline_cli.serving.demo import run_demo

    loop.run(run_demo(port))


def up(
    directory: options.Folder = options.HERE,
    port: options.Port = options.PORT,
    data: Annotated[
        Path | None, typer.Option(help="The data folder.", show_default="DIR/.hookline")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Publish each valid change.")] = False,
    notify: Annotated[
        Literal["terminal"] | None, typer.Option(help="Print approval links, and send none.")
    ] = None,
    values: options.Values = None,
) -> None:
    """Publish a folder as the environment `default`, and serve it."""
    from hookline_cli import local
    from hookline_cli.serving.up import Server

    overrides = options.pairs(values, "=", "--var")
    variables = local.Variables(directory)
    server = Server(
        directory, data or directory / local.DATA, port, variables, overrides, bool(notify), watch
    )
    loop.run(_serve(server))


async def _serve(server: "Server") -> None:
    from hookline.process.tasks import in_background
    from hookline_cli.local import KEY_FILE
    from hookline_gateway.console import sign_in_link

    async with server.running() as node:
        gateway = node.gateway
        version = gateway.catalog.current(options.DEFAULT)
        lines = [f"Hookline is ready at {node.url}, with version {version.id}."]
        lines += (
            f"  POST {gateway.public_url}/hooks/default/{name}" for name in version.deployments
        )
        if "HOOKLINE_API_KEY" not in server.variables:
            lines.append(f"The API key is in {shlex.quote(str(server.data / KEY_FILE))}.")
        if node.privacy:
            lines.append("A PII policy is in force.")
        lines.append(f"The console, signed in for a day: {sign_in_link(gateway, node.url)}")
        async with in_background(*([server.watch(gateway.catalog)] if server.is_watching else [])):
            print("\n".join(lines), flush=True)
            await node.stopped()
