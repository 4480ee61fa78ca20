"""`hookline decisions`"""

from typing import Annotated, Literal

import typer

from hookline_cli.client.connecting import connect
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_list, print_one

app = typer.Typer(
    name="decisions", help="See and answer what waits for people.", no_args_is_help=True
)

Id = Annotated[str, typer.Argument(help="The decision's id.")]


@app.command("list")
def list_decisions(
    session: Annotated[str | None, typer.Option(help="Only this session's.")] = None,
    status: Annotated[
        Literal["open", "decided", "expired", "cancelled"] | None,
        typer.Option(help="Only those with this status."),
    ] = None,
    limit: options.Limit = 50,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List decisions, newest first."""
    with connect(environment, session or "") as client:
        found = client.items("decisions", limit=limit, session=session, status=status)
        print_list(found, ("id", "status", "title", "approvers", "session"), as_json)


@app.command()
def show(id: Id, environment: options.Environment = None, as_json: options.AsJson = False) -> None:
    """Show one decision: its brief, choices and votes, and whether its links went out."""
    with connect(environment) as client:
        print_one(client.get("decisions", id), as_json)


@app.command()
def decide(
    id: Id,
    choice: Annotated[str, typer.Argument(help="One of the ids that `show` lists.")],
    comment: Annotated[
        str | None, typer.Option(help="Kept with the vote, and shown to the workflow.")
    ] = None,
    override: Annotated[
        bool, typer.Option("--override", help="As an admin, decide alone. That is recorded.")
    ] = False,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Vote as the API key's owner."""
    vote = {"choice": choice, "comment": comment, "override": override or None}
    with connect(environment) as client:
        print_one(client.post("decisions", id, **vote), as_json)
