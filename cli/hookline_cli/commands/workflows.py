"""`hookline workflows`"""

from typing import Annotated

import typer

from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_list, print_one

app = typer.Typer(
    name="workflows", help="List workflows, and drain, suspend or resume one.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="The workflow's name or id.")]


@app.command("list")
def list_workflows(
    environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """List the published workflows."""
    found = Client(environment).get("workflows")["items"]
    print_list(found, ("name", "kind", "admission", "unfinished", "id"), as_json)


@app.command()
def show(
    name: Name, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Show one workflow."""
    print_one(Client(environment).get("workflows", name), as_json)


@app.command()
def drain(
    name: Name, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Take no new sessions, let the others finish, and then suspend."""
    print_one(Client(environment).put("workflows", name, "admission", state="draining"), as_json)


@app.command()
def suspend(
    name: Name, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Take no new sessions, and hold the others after their current step."""
    print_one(Client(environment).put("workflows", name, "admission", state="suspended"), as_json)


@app.command()
def resume(
    name: Name, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Take new sessions again, and let held ones go on. Refused deliveries need a replay."""
    print_one(Client(environment).put("workflows", name, "admission", state="active"), as_json)
