"""`hookline deliveries`"""

from typing import Annotated, Any, Literal

import typer

from hookline_cli import options
from hookline_cli.client import Client
from hookline_cli.output import print_list, print_one

app = typer.Typer(
    name="deliveries", help="See what arrived, and what came of it.", no_args_is_help=True
)

Id = Annotated[str, typer.Argument(help="The delivery's id.")]


@app.command("list")
def list_deliveries(
    deployment: Annotated[str | None, typer.Option(help="Only this deployment's.")] = None,
    outcome: Annotated[
        Literal["fired", "filtered", "rejected"] | None,
        typer.Option(help="Only those with this outcome."),
    ] = None,
    limit: options.Limit = 50,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """List deliveries, newest first."""
    found = Client(environment).items(
        "deliveries", limit=limit, deployment=deployment, outcome=outcome
    )
    print_list(found, ("id", "deployment", "event", "outcome", "received_at", "sessions"), as_json)


@app.command()
def show(
    id: Id, environment: options.Environment = options.DEFAULT, as_json: options.AsJson = False
) -> None:
    """Show one delivery, and what each route made of it."""
    print_one(Client(environment).get("deliveries", id), as_json)


@app.command()
def replay(
    id: Id, environment: options.Environment = options.DEFAULT, as_json: options.AsJson = False
) -> None:
    """Route a delivery again, on the current version. Its workflows run again."""
    print_receipt(Client(environment).post("deliveries", id, "replay"), as_json)


def print_receipt(receipt: dict[str, Any], as_json: bool) -> None:
    print_one(receipt, as_json)
    if not receipt["sessions"] and not as_json:
        print(f"No route fired. To see why: hookline deliveries show {receipt['delivery']}")
    raise typer.Exit(1 if receipt["rejected"] and not receipt["sessions"] else 0)
