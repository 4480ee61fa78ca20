"""`hookline sessions`"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from hookline.core.errors import Conflict, NotFound
from hookline.core.launches import COMMANDS, OWN_LOOP
from hookline.core.snapshots import Status
from hookline_cli import loop
from hookline_cli.client.connecting import connect, connect_here
from hookline_cli.client.following import ABANDONED, follow, see_through
from hookline_cli.client.server import LOCAL, Client
from hookline_cli.commands import options, script_options
from hookline_cli.runs import folder
from hookline_cli.terminal import trees
from hookline_cli.terminal.output import print_json, print_list
from hookline_cli.terminal.sessions import print_events, print_session

app = typer.Typer(
    name="sessions", help="List, start, follow, steer and cancel sessions.", no_args_is_help=True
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
    roots: Annotated[bool, typer.Option("--roots", help="Only those with no parent.")] = False,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only those that have this.")
    ] = None,
    limit: options.Limit = 50,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List sessions, newest first."""
    wanted = {"workflow": workflow, "status": status, "key": key, "parent": parent}
    with connect(environment, parent or "") as client:
        found = client.items("sessions", limit=limit, attribute=attribute, roots=roots, **wanted)
        print_list(found, ("id", "workflow", "status", "state", "key", "created_at"), as_json)


@app.command("to-case")
def to_case(
    id: Id,
    name: Annotated[
        str | None, typer.Argument(help="The case's name. By default the session's id.")
    ] = None,
    directory: options.FolderOption = options.HERE,
    stdout: Annotated[bool, typer.Option("--print", help="Print it, and write no file.")] = False,
    environment: options.Environment = None,
) -> None:
    """Write a session as a case of its workflow, with its tools' results as mocks."""
    from hookline.definitions.governance.paths import is_plain
    from hookline_deployments.versions.directories import write_into

    if name and not (is_plain(name) and name[0] not in "./"):
        raise typer.BadParameter("write one like big-refund or refunds/big", param_hint="NAME")
    with connect(environment, id, directory=directory) as client:
        case = client.get("sessions", id, "case")
    if stdout:
        print(case["text"], end="")
        return
    workflow = directory / "workflows" / case["workflow"]
    file = workflow / "tests" / f"{(name or id).removesuffix('.test.yaml')}.test.yaml"
    if not workflow.is_dir():
        raise NotFound(f"there is no folder {workflow}. Name the environment's by --dir.")
    if file.exists():
        raise Conflict(f"{file} exists. Give the case another name.")
    write_into(directory, {file.relative_to(directory).as_posix(): case["text"].encode()})
    print(f"Wrote {file}. Read it before you commit it, for it holds the session's data.")


@app.command()
def show(
    id: Id,
    wait: Wait = 0,
    turn: Annotated[int | None, typer.Option(min=1, help="As this earlier turn left it.")] = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Show one session."""
    with connect(environment, id) as client:
        print_session(client.get("sessions", id, wait=wait, turn=turn), as_json)


@app.command()
def events(
    id: Id, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Show all that has happened in a session, oldest first."""
    with connect(environment, id) as client:
        found = list(client.items("sessions", id, "events"))
    print_list(found, (), as_json) if as_json else print_events(found)


@app.command()
def start(
    workflow: Annotated[str, typer.Argument(help="The workflow's name.")],
    variables: options.Inputs = "{}",
    message: Annotated[str | None, typer.Option(help="A first message.")] = None,
    trigger: options.Trigger = "manual",
    key: Annotated[str | None, typer.Option(help="Starts with one key share a session.")] = None,
    wait: Wait = 0,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Start a session."""
    body = {
        "trigger": trigger,
        "variables": options.json_object(variables),
        "message": message,
        "key": key,
    }
    # Only when asked: a key that is missing must not have the workflow run on this machine.
    server, here = Client(environment), folder.Setup(is_environment=True, is_detached=True)
    with connect_here(here) if server.url == LOCAL else closing(server) as client:
        id = client.post("workflows", workflow, "sessions", **body)["id"]
        print_session(client.get("sessions", id, wait=wait), as_json)


@app.command("message")
def send_message(
    id: Id,
    text: Annotated[str | None, typer.Argument(help="What to say.")] = None,
    variables: options.Inputs = "{}",
    trigger: Annotated[str | None, typer.Option(help="The trigger's id.")] = None,
    wait: Wait = 30,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Send a session a message or a firing."""
    body = {"trigger": trigger, "variables": options.json_object(variables), "message": text}
    with connect(environment, id) as client:
        client.post("sessions", id, "messages", **body)
        print_session(client.get("sessions", id, wait=wait), as_json)


@app.command()
def cancel(
    id: Id, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """End a session's turn, with its timer and its open decision."""
    with connect(environment, id) as client:
        print_session(client.post("sessions", id, "cancel"), as_json)


@app.command()
def watch(
    id: Id,
    live: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep drawing until it has finished.")
    ] = False,
    tail: Annotated[
        int, typer.Option("--tail", "-n", min=0, max=20_000, help="How many lines of narration.")
    ] = 10,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Draw a session's phases, steps or states, with the agents in each."""
    with connect(environment, id) as client:
        if live:
            follow(client, id, sys.stderr if as_json else sys.stdout)
        if live and sys.stdout.isatty() and not as_json:
            return
        progress = client.get("sessions", id, "progress", lines=0 if live and not as_json else tail)
        if as_json:
            print_json(progress)
        else:
            print(*(text for text, _ in trees.tree(progress)), sep="\n")
        if client.is_abandoned(id):
            print(ABANDONED.format(id), file=sys.stderr)


@app.command()
def control(
    id: Id,
    command: Annotated[
        str, typer.Argument(help="pause, resume, stop, stop-agent or restart-agent.")
    ],
    agent: Annotated[
        str | None,
        typer.Option(metavar="ID", help="For stop-agent and restart-agent: which one, such as a3."),
    ] = None,
    reason: Annotated[str | None, typer.Option(help="Kept in the log and the audit.")] = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Steer a script that is running."""
    if command not in COMMANDS:
        known = ", ".join(dict.fromkeys(COMMANDS.values()))
        raise typer.BadParameter(f"use one of: {known}", param_hint="command")
    order = {"command": COMMANDS[command], "agent": agent, "reason": reason}
    with connect(environment, id) as client:
        session = client.post("sessions", id, "control", **order)
    print_json(session) if as_json else print(f"Told {session['id']} to {COMMANDS[command]}.")


@app.command()
def resume(
    id: Id,
    script: Annotated[
        str | None, typer.Argument(help="An edited script's path, or a script's name.")
    ] = None,
    args: script_options.Args = None,
    args_file: script_options.ArgsFile = None,
    budget: script_options.Budget = None,
    concurrency: script_options.Concurrency = None,
    harness: script_options.Harness = None,
    model: script_options.Model = None,
    detach: script_options.Detach = False,
    rerun_failures: script_options.RerunFailures = False,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a script again as a new session, paying only for calls that changed or had no result.

    A run that is still going is stopped first. A paused one, given no options, merely goes on.
    """
    from hookline_cli.runs.scripts import script_of

    before = folder.read_setup(root) if (root := folder.root_of(id)) else folder.Setup()
    if model and not root:
        raise typer.BadParameter("it is for runs with no server", param_hint="--model")
    script_options.check_back_end(model, harness)
    harness = OWN_LOOP if model else harness
    body = script_options.launch_body(
        args, args_file, budget=budget, concurrency=concurrency, harness=harness
    )
    body |= script_of(script, Path(before.directory)) if script else {}
    body |= {"rerun_failures": True} if rerun_failures else {}
    setup = before._replace(model=model or before.model, is_detached=detach)
    with connect(environment, id, setup) as client:
        see_through(client, client.post_whole("sessions", id, "resume", body=body), detach, as_json)


@app.command(hidden=True)
def work(id: Id) -> None:
    """Be the process of a detached run, whose lock is this one's standard input."""
    from hookline_cli.runs.worker import work_detached

    loop.run(work_detached(id))
