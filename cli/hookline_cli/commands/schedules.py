"""`hookline schedules`"""

from itertools import islice
from typing import Annotated

import typer

from hookline.core import clock
from hookline.core.errors import NotFound
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_json, print_list, print_one

app = typer.Typer(
    name="schedules", help="Preview, pause and backfill schedules.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="The deployment's name, or WORKFLOW.TRIGGER.")]


@app.command("next")
def next_instants(
    name: Name,
    directory: options.FolderOption = options.HERE,
    after: Annotated[int | None, options.moment("Start after this.", "now")] = None,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many to print.")] = 5,
    values: options.Vars = None,
    as_json: options.AsJson = False,
) -> None:
    """Print the next planned instants of a folder's schedule, in UTC. This needs no server."""
    from hookline.definitions.reading.problems import suggest
    from hookline_cli.local.folders import read_folder

    version = read_folder(directory, dict(values or ()))
    errors = [each for each in version.problems if each.severity == "error"]
    if own := [str(e) for e in errors if e.file.startswith(f"deployments/{name}.")]:
        raise NotFound("\n".join(["the schedule has errors:", *own]))
    if name not in version.schedules:
        unknown = f"there is no schedule {name!r}. {suggest(name, version.schedules)}"
        raise NotFound("\n".join([unknown, *map(str, errors)]))
    instants = version.schedules[name].instants(clock.now() if after is None else after)
    planned = [clock.brief_rfc3339(instant) for instant in islice(instants, count)]
    print_json({"items": planned}) if as_json else print(*planned, sep="\n")


@app.command("list")
def list_schedules(
    environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """List a server's schedules."""
    found = Client(environment).items("schedules")
    print_list(found, ("name", "plan", "paused", "last", "next"), as_json)


@app.command()
def pause(
    name: Name, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Stop a schedule from firing, until it is resumed."""
    print_one(Client(environment).post("schedules", name, "pause"), as_json)


@app.command()
def resume(
    name: Name, environment: options.Environment = None, as_json: options.AsJson = False
) -> None:
    """Let a schedule fire again, from now on."""
    print_one(Client(environment).post("schedules", name, "resume"), as_json)


@app.command()
def backfill(
    name: Name,
    since: Annotated[int, options.moment("From this on.")],
    until: Annotated[int | None, options.moment("Up to this.", "now")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the instants.")] = False,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Fire a past span's instants. One that has fired before does not fire again."""
    span = options.span(since, until)
    fired = Client(environment).post("schedules", name, "backfill", dry_run=dry_run, **span)
    print_list(fired["items"], ("scheduled_at", "delivery", "sessions"), as_json)
