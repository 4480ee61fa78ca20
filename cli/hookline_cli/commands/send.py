"""`hookline send`: play a sender."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hookline.core.errors import Invalid
from hookline_cli import options
from hookline_cli.client import Client
from hookline_cli.commands.deliveries import print_receipt

if TYPE_CHECKING:
    from hookline_deployments.senders.base import Sender


def send(
    deployment: Annotated[str, typer.Argument(help="The deployment's name.")],
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(help="The payload, or - for standard input.")
    ],
    event: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The event's type, where a header has it.")
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(metavar="'NAME: VALUE'", help="A further header.")
    ] = None,
    directory: options.FolderOption = options.HERE,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """Post a payload to a deployment, signed as its sender would sign it."""
    from hookline.services.secrets import Secrets
    from hookline_cli.signing import signed_headers

    given = {
        name.lower(): value.strip()
        for name, value in options.pairs(header, ":", "--header").items()
    }
    client, body = Client(environment, directory), file.read()
    source = _source(client, directory, deployment)
    headers = signed_headers(source, Secrets(client.variables), environment, body, event, given)
    print_receipt(
        client.request("POST", "hooks", (deployment,), content=body, headers=headers), as_json
    )


def _source(client: Client, directory: Path, name: str) -> "Sender":
    """From the folder if it has the deployment, which needs no API key, or else the server."""
    from hookline_deployments.deployment import Deployment
    from hookline_deployments.directories import read_directory
    from hookline_deployments.senders.base import Sender
    from hookline_deployments.version import draft, read_version

    deployment = None
    if (directory / "deployments").is_dir():
        version = read_version(draft(client.environment, read_directory(directory), {}))
        deployment = version.deployments.get(name)
    if deployment is None and (served := client.get("deployments", name))["url"]:
        deployment = Deployment.model_validate(
            {"source": served["source"], "routes": [{"workflow": "any"}]}
        )
    if deployment is None or not isinstance(deployment.source, Sender):
        raise Invalid(f"the deployment {name} takes no requests, so nothing can be sent to it")
    return deployment.source
