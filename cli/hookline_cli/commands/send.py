"""`hookline send`: play a sender."""

from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from hookline.core.errors import Invalid
from hookline_cli import options
from hookline_cli.client import Client
from hookline_cli.commands.deliveries import print_receipt
from hookline_cli.terminal.output import print_one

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
    new_id: Annotated[
        bool, typer.Option("--new-id", help="Replace the delivery id in NAME.request.json.")
    ] = False,
    private_key: Annotated[
        typer.FileText | None,
        typer.Option(
            metavar="FILE",
            errors="replace",
            encoding="utf-8-sig",
            help="For jwt and pubsub, a JWK or PEM. For discord, the seed in hex.",
        ),
    ] = None,
    directory: options.FolderOption = options.HERE,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """Post a payload to a deployment, signed as its sender would sign it.

    The file's ending gives its content type. NAME.request.json, if it lies beside the payload,
    gives the request's `headers` and `query`.
    """
    from hookline.services.secrets import Secrets
    from hookline_cli import signing
    from hookline_deployments.bodies.payloads import identity_of, labelled, read_payload
    from hookline_deployments.senders.base import WANTS_RECEIPT

    given = {
        name.lower(): value.strip()
        for name, value in options.pairs(header, ":", "--header").items()
    }
    client = Client(environment, directory)
    request, was_stored = read_payload(Path(file.name), file.read(), _read_if_there)
    request.headers |= given
    source, url = _source(client, directory, deployment)
    key = signing.signing_key(
        source,
        Secrets(client.variables),
        environment,
        private_key.read().strip() if private_key else None,
    )
    id = identity_of(source, request).id
    request = labelled(source, request, event, new_id=new_id or not (was_stored and id))
    sent = signing.signed(source, request, key, url, given)
    if new_id and id and id == identity_of(source, sent).id:
        raise Invalid("this delivery id is in the payload or in --header. Change it there.")
    headers = sent.headers | {WANTS_RECEIPT: "true"}
    answer = client.request(
        "POST", "hooks", (deployment,), content=sent.body, headers=headers, params=sent.query
    )
    if answer.get("delivery"):
        print_receipt(answer, as_json)
    else:  # A handshake, or an empty batch.
        print_one(answer, as_json)


def _read_if_there(path: PurePath) -> bytes | None:
    try:
        return Path(path).read_bytes() if Path(path).is_file() else None
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None


def _source(client: Client, directory: Path, name: str) -> tuple["Sender", str]:
    """The sender and its public URL: from the folder, which needs no API key, or the server."""
    from hookline_deployments.routing.deployment import Deployment
    from hookline_deployments.senders.base import Sender
    from hookline_deployments.versions.directories import read_directory
    from hookline_deployments.versions.version import read_version, version_of

    base = client.variables.get("HOOKLINE_PUBLIC_URL", client.url).rstrip("/")
    deployment, url = None, f"{base}/hooks/{client.environment}/{name}"
    if (directory / "deployments").is_dir():
        version = read_version(version_of(client.environment, read_directory(directory), {}))
        deployment = version.deployments.get(name)
    if deployment is None and (served := client.get("deployments", name))["url"]:
        url = served["url"]
        deployment = Deployment.model_validate(
            {"source": served["source"], "routes": [{"workflow": "any"}]}
        )
    if deployment is None or not isinstance(deployment.source, Sender):
        raise Invalid(f"the deployment {name} takes no requests, so nothing can be sent to it")
    return deployment.source, url
