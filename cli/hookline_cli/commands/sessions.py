"""`hookline sessions`"""

from typing import Annotated, Any

import typer

from hookline.core.snapshots import Status
from hookline_cli import options
from hookline_cli.client import Client
from hookline_cli.output import fields, print_list, print_one

app = typer.Typer(
    name="sessions", help="List, start, follow and cancel sessions.", no_args_is_help=True
)

Id = Annotated[str, typer.Argument(help="The session's id.")]
Wait = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, max=300, help="Wait this long for it to rest.")
]


@app.command("list")
def list_sessions(
    workflow: Annotated[str | None, typer.Option(help="Only this workflow's.")] = None,
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    key: Annotated[str | None, typer.Option(help="Only those with this key.")] = None,
    parent: Annotated[str | None, typer.Option(help="Only this session's children.")] = None,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only those that have this.")
    ] = None,
    limit: options.Limit = 50,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """List sessions, newest first."""
    wanted = {"workflow": workflow, "status": status, "key": key, "parent": parent}
    found = Client(environment).items("sessions", limit=limit, attribute=attribute, **wanted)
    print_list(found, ("id", "workflow", "status", "state", "key", "created_at"), as_json)


@app.command()
def show(
    id: Id,
    wait: Wait = 0,
    turn: Annotated[int | None, typer.Option(min=1, help="As this earlier turn left it.")] = None,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """Show one session."""
    print_session(Client(environment).get("sessions", id, wait=wait, turn=turn), as_json)


@app.command()
def events(
    id: Id, environment: options.Environment = options.DEFAULT, as_json: options.AsJson = False
) -> None:
    """Show all that has happened in a session, oldest first."""
    found = Client(environment).items("sessions", id, "events")
    if as_json:
        print_list(found, (), as_json)
        return
    for event in found:
        seq, at, kind, _ = (event.pop(name, None) for name in ("seq", "at", "type", "payload"))
        print(f"{seq:4}  {at}  {kind:17}  {fields(event)}")


@app.command()
def start(
    workflow: Annotated[str, typer.Argument(help="The workflow.")],
    variables: options.Variables = "{}",
    message: Annotated[str | None, typer.Option(help="A first message.")] = None,
    trigger: options.Trigger = "manual",
    key: Annotated[str | None, typer.Option(help="Starts with one key share a session.")] = None,
    wait: Wait = 0,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """Start a session."""
    body = {
        "trigger": trigger,
        "variables": options.json_object(variables),
        "message": message,
        "key": key,
    }
    client = Client(environment)
    id = client.post("workflows", workflow, "sessions", **body)["id"]
    print_session(client.get("sessions", id, wait=wait), as_json)


@app.command("message")
def send_message(
    id: Id,
    text: Annotated[str | None, typer.Argument(help="What to say.")] = None,
    variables: options.Variables = "{}",
    trigger: Annotated[str | None, typer.Option(help="The trigger's id.")] = None,
    wait: Wait = 30,
    environment: options.Environment = options.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """Send a session a message or a firing."""
    body = {"trigger": trigger, "variables": options.json_object(variables), "message": text}
    client = Client(environment)
    client.post("sessions", id, "messages", **body)
    print_session(client.get("sessions", id, wait=wait), as_json)


@app.command()
def cancel(
    id: Id, environment: options.Environment = options.DEFAULT, as_json: options.AsJson = False
) -> None:
    """End a session's turn, with its timer and its open decision."""
    print_session(Client(environment).post("sessions", id, "cancel"), as_json)


def print_session(session: dict[str, Any], as_json: bool) -> None:
    if not as_json:
        own = {k: v for k, v in session["variables"].items() if k not in ("session", "triggers")}
        usage = session["usage"] if any(session["usage"].values()) else None
        session = session | {"variables": own, "usage": usage}
    print_one(session, as_json)
