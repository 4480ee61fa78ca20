"""`hookline send`: play a sender."""

import sys
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from hookline.core.errors import Invalid
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.explanations import end_with_receipt
from hookline_cli.terminal.output import print_one

if TYPE_CHECKING:
    from hookline_deployments.senders.base import Sender


def send(
    deployment: Annotated[str, typer.Argument(help="The deployment's name.")],
    file: Annotated[
        Path,
        typer.Argument(
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="The payload, or - for standard input.",
        ),
    ],
    event: Annotated[
        str | None, typer.Option(metavar="TYPE", help="The event's type, where a header has it.")
    ] = None,
    header: Annotated[list[options.Pair] | None, options.pairs(":", "A further header.")] = None,
    new_id: Annotated[
        bool, typer.Option("--new-id", help="Replace the delivery id in NAME.request.json.")
    ] = False,
    private_key: Annotated[
        typer.FileText | None,
        typer.Option(
            metavar="FILE",
            errors="replace",
            encoding="utf-8-sig",
            help="To sign with: a JWK or PEM for jwt and pubsub, the seed in hex for discord.",
        ),
    ] = None,
    directory: options.FolderOption = options.HERE,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Post a payload to a deployment, signed as its sender would sign it.

    The secret is read on this machine. The file's ending gives its content type.
    NAME.request.json, if it lies beside the payload, gives the request's `headers` and `query`.
    """
    from hookline.services.secrets import Secrets
    from hookline_cli.client import signing
    from hookline_deployments.bodies.payloads import identity_of, labelled, read_payload
    from hookline_deployments.senders.base import WANTS_RECEIPT, Identity

    given = {name.lower(): value.strip() for name, value in header or ()}
    client = Client(environment, directory)
    content = sys.stdin.buffer.read() if file == Path("-") else file.read_bytes()
    request, was_stored = read_payload(file, content, _read_if_there)
    request.headers |= given
    source, url = _source(client, directory, deployment)
    key = signing.signing_key(
        source,
        Secrets(client.variables),
        client.environment,
        private_key.read().strip() if private_key else None,
    )
    id = identity_of(source, request).id
    request = labelled(source, request, event, new_id=new_id or not (was_stored and id))
    if not identity_of(source, request).event and source.label(Identity(None, "any")):
        print("This sender names its event in a header, which --event fills.", file=sys.stderr)
    sent = signing.signed(source, request, key, url, given)
    if new_id and id and id == identity_of(source, sent).id:
        raise Invalid("this delivery id is in the payload or in --header. Change it there.")
    headers = sent.headers | {WANTS_RECEIPT: "true"}
    answer = client.request(
        "POST", "hooks", (deployment,), content=sent.body, headers=headers, params=sent.query
    )
    if answer.get("delivery"):
        end_with_receipt(answer, client.environment, as_json)
    print_one(answer, as_json)  # A handshake, or an empty batch.


def _read_if_there(path: PurePath) -> bytes | None:
    return Path(path).read_bytes() if Path(path).is_file() else None


def _source(client: Client, directory: Path, name: str) -> tuple["Sender", str]:
    """The sender and its public URL: from the folder, which needs no API key, or the server."""
    from hookline_cli.local.folders import read_folder
    from hookline_deployments.routing.deployment import Deployment
    from hookline_deployments.senders.base import Sender

    base = client.variables.get("HOOKLINE_PUBLIC_URL", client.url).rstrip("/")
    deployment, url = None, f"{base}/hooks/{client.environment}/{name}"
    if (directory / "deployments").is_dir():
        deployment = read_folder(directory, {}, client.environment).deployments.get(name)
    if deployment is None and (served := client.get("deployments", name))["url"]:
        url = served["url"]
        deployment = Deployment.model_validate(
            {"source": served["source"], "routes": [{"workflow": "any"}]}
        )
    if deployment is None or not isinstance(deployment.source, Sender):
        raise Invalid(f"the deployment {name} takes no requests, so nothing can be sent to it")
    return deployment.source, url
