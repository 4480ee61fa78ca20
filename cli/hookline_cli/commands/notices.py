"""`hookline notices`"""

from typing import Annotated, Literal

import typer

from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_list, print_one

app = typer.Typer(
    name="notices", help="See what was sent to channels, and send it again.", no_args_is_help=True
)


@app.command("list")
def list_notices(
    status: Annotated[
        Literal["pending", "sent", "skipped", "failed"] | None,
        typer.Option(help="Only those with this status."),
    ] = None,
    session: Annotated[str | None, typer.Option(help="Only this session's.")] = None,
    limit: options.Limit = 50,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List approvers' links, messages and chat replies, the latest first."""
    found = Client(environment).items("notices", limit=limit, session=session, status=status)
    print_list(found, ("id", "status", "about", "channel", "to", "error"), as_json)


@app.command()
def resend(
    id: Annotated[str, typer.Argument(help="The notice's id.")],
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Send a notice again, by its channel as it is now published."""
    print_one(Client(environment).post("notices", id, "resend"), as_json)
