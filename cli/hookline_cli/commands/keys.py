"""`hookline keys`"""

import sys
from typing import Annotated

import typer

from hookline.core import clock
from hookline.core.access import Role
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_json, print_list, print_one

app = typer.Typer(name="keys", help="Make, list and revoke API keys.", no_args_is_help=True)

_COLUMNS = ("id", "owner", "role", "label", "last_used_at", "expires_at", "revoked_at")


@app.command()
def create(
    owner: Annotated[str, typer.Option(help="A person's mail address, or a service's name.")],
    role: Annotated[Role, typer.Option(help="What the key may do.")],
    label: Annotated[str | None, typer.Option(help="What it is for.")] = None,
    expires_in: Annotated[
        int | None,
        typer.Option(
            metavar="DURATION",
            parser=options.duration,
            help="How long it lasts, such as 90d.",
            show_default="for ever",
        ),
    ] = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a key for one environment, and print it. It cannot be shown again."""
    expires_at = clock.rfc3339(clock.now() + expires_in) if expires_in else None
    made = Client(environment).post(
        "keys", owner=owner, role=role, label=label, expires_at=expires_at
    )
    if as_json:
        print_json(made)
        return
    print(f"Made {made['id']} for {made['owner']}. It is shown only this once:", file=sys.stderr)
    print(made["key"])


@app.command("list")
def list_keys(
    owner: Annotated[str | None, typer.Option(help="Only this owner's.")] = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List all keys, newest first."""
    print_list(Client(environment).items("keys", owner=owner), _COLUMNS, as_json)


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(help="The key's id, as `list` shows it.")],
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Revoke a key, at once and for good."""
    print_one(Client(environment).post("keys", id, "revoke"), as_json)
