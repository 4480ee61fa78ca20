"""`hookline memory`"""

from typing import Annotated

import typer

from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_list, print_one

app = typer.Typer(name="memory", help="Read and edit what agents remember.", no_args_is_help=True)

Agent = Annotated[str, typer.Argument(help="The agent's name or id.")]
Key = Annotated[str, typer.Argument(help="The key.")]


@app.command("list")
def list_memory(
    agent: Agent,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List all that an agent remembers."""
    found = Client(environment).items("agents", agent, "memory")
    print_list(found, ("key", "updated_at", "value"), as_json)


@app.command()
def get(
    agent: Agent,
    key: Key,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Show one key."""
    print_one(Client(environment).get("agents", agent, "memory", key), as_json)


@app.command("set")
def set_key(
    agent: Agent,
    key: Key,
    value: Annotated[str, typer.Argument(help="The text to remember.")],
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Add or replace one key."""
    print_one(Client(environment).put("agents", agent, "memory", key, value=value), as_json)


@app.command()
def delete(
    agent: Agent,
    key: Key,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Remove one key, and show what it held."""
    print_one(Client(environment).delete("agents", agent, "memory", key), as_json)
