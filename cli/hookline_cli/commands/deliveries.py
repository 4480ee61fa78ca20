"""`hookline deliveries`"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal import explanations
from hookline_cli.terminal.output import Record, print_json, print_list

app = typer.Typer(
    name="deliveries", help="See what arrived, and what came of it.", no_args_is_help=True
)

Id = Annotated[str, typer.Argument(help="The delivery's id.")]
Deployment = Annotated[str | None, typer.Option(help="Only this deployment's.")]
Outcome = Annotated[
    Literal["fired", "filtered", "rejected"] | None,
    typer.Option(help="Only those with this outcome."),
]
Event = Annotated[str | None, typer.Option(metavar="TYPE", help="Only events of this type.")]
SenderId = Annotated[str | None, typer.Option(help="Only those that the sender gave this id.")]
Since = Annotated[int | None, options.moment("Only those from this time on.")]
Until = Annotated[int | None, options.moment("Only those up to this time.")]

_ENDINGS = {
    "json": "json",
    "xml": "xml",
    "x-www-form-urlencoded": "form",
    "form-data": "multipart",
    "csv": "csv",
    "plain": "txt",
}
_AGAIN = "To repeat a replay on purpose, give a new --idempotency-key."


@app.command("list")
def list_deliveries(
    deployment: Deployment = None,
    outcome: Outcome = None,
    event: Event = None,
    sender_id: SenderId = None,
    since: Since = None,
    until: Until = None,
    limit: options.Limit = 50,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List deliveries, newest first."""
    filters = _filters(deployment, outcome, event, sender_id, since, until)
    found = Client(environment).items("deliveries", limit=limit, **filters)
    print_list(found, ("id", "deployment", "event", "outcome", "received_at", "sessions"), as_json)


@app.command()
def show(id: Id, environment: options.Environment = None, as_json: options.AsJson = False) -> None:
    """Show one delivery, and what each route made of it."""
    delivery = Client(environment).get("deliveries", id)
    (print_json if as_json else explanations.print_delivery)(delivery)


@app.command()
def refusals(
    deployment: Deployment = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the requests that failed verification, by deployment and cause."""
    found = Client(environment).get("refusals", deployment=deployment)["items"]
    if as_json or not found:
        print_list(found, (), as_json)
        return
    for refusal in found:
        explanations.print_refusal(refusal)


@app.command()
def replay(
    id: Annotated[
        str | None, typer.Argument(help="One delivery's id, in place of filters.")
    ] = None,
    deployment: Deployment = None,
    outcome: Outcome = None,
    event: Event = None,
    sender_id: SenderId = None,
    since: Since = None,
    until: Until = None,
    include_replays: Annotated[
        bool, typer.Option("--include-replays", help="Also those that are themselves replays.")
    ] = False,
    rejected_only: Annotated[
        bool, typer.Option("--rejected-only", help="Only to workflows that it has not fired.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what the routes would do, and change nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Replay a range without asking.")] = False,
    key: Annotated[
        str,
        typer.Option(
            "--idempotency-key",
            metavar="TEXT",
            help="Under one key, the replay of a delivery fires only once.",
        ),
    ] = "hookline",
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Route deliveries again, oldest first, on the current version. Their workflows run again."""
    filters = _filters(deployment, outcome, event, sender_id, since, until)
    if (id is None) != bool(filters):
        raise typer.BadParameter("give either a delivery's id or at least one filter")
    if not key.strip():
        raise typer.BadParameter("it cannot be empty", param_hint="--idempotency-key")
    client = Client(environment)
    if id is None:
        wanted = filters | {"include_replays": include_replays, "rejected_only": rejected_only}
        if not (dry_run or yes):
            wanted |= _confirm(client, key, wanted)
        _report(_replays(client, key, wanted | {"dry_run": dry_run}), as_json)
    elif dry_run:
        rehearsed = client.post_once(
            key, "deliveries", id, "replay", dry_run=True, rejected_only=rejected_only
        )
        (print_json if as_json else explanations.print_replay)(rehearsed)
    else:
        receipt = client.post_once(key, "deliveries", id, "replay", rejected_only=rejected_only)
        if client.was_repeat and receipt["sessions"]:
            print(_AGAIN, file=sys.stderr)
        explanations.end_with_receipt(receipt, client.environment, as_json)


@app.command()
def export(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", file_okay=False, help="Where the files go.")
    ],
    deployment: Deployment = None,
    outcome: Outcome = None,
    event: Event = None,
    sender_id: SenderId = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")] = None,
    environment: options.Environment = None,
) -> None:
    """Write deliveries to files, which `hookline send` can play."""
    client, count = Client(environment), 0
    filters = _filters(deployment, outcome, event, sender_id, since, until)
    for listed in client.items("deliveries", limit=limit, **filters):
        id, whole = listed["id"], client.get("deliveries", listed["id"])
        request = {name: whole[name] for name in ("headers", "query")}
        file = directory / f"{id}.{_ending(whole['headers'])}"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{id}.request.json").write_text(f"{json.dumps(request, indent=2)}\n")
        file.write_bytes(client.download("deliveries", id, "body"))
        print(file)
        count += 1
    print(f"Deliveries exported: {count:,}.", file=sys.stderr)


def _filters(
    deployment: str | None,
    outcome: str | None,
    event: str | None,
    sender_id: str | None,
    since: int | None,
    until: int | None,
) -> dict[str, Any]:
    named = {"deployment": deployment, "outcome": outcome, "event": event, "sender_id": sender_id}
    given = {name: value for name, value in named.items() if value is not None}
    return given | options.span(since, until)


def _replays(client: Client, key: str, wanted: dict[str, Any]) -> Iterator[Record]:
    cursor = None
    while True:
        page = client.post_once(key, "deliveries", "replay", cursor=cursor, **wanted)
        yield from page["items"]
        if not (cursor := page["next"]):
            return


def _confirm(client: Client, key: str, wanted: dict[str, Any]) -> dict[str, str]:
    """Returns the filter that leaves out whatever arrives while the question stands."""
    count = firing = 0
    until = None
    for each in _replays(client, key, wanted | {"dry_run": True}):
        count, until = count + 1, each["received_at"]
        firing += bool(each["now"] and each["now"]["outcome"] == "fired" and not each["repeat"])
    if until is None:
        print("No delivery matches.", file=sys.stderr)
        raise typer.Exit
    question = f"Deliveries that match: {count:,}. Of these, {firing:,} will fire. Replay them?"
    typer.confirm(question, abort=True, err=True)
    return {"until": until}


def _report(replays: Iterator[Record], as_json: bool) -> None:
    done = []
    for each in replays:
        done.append(each)
        if not as_json:
            explanations.print_replay(each)
    if as_json or not done:
        print_list(done, (), as_json)
    if any(each["repeat"] and each["receipt"]["sessions"] for each in done):
        print(_AGAIN, file=sys.stderr)
    if any(e["refused"] or (e["receipt"] and explanations.is_rejected(e["receipt"])) for e in done):
        raise typer.Exit(1)


def _ending(headers: dict[str, str]) -> str:
    if (encoding := headers.get("content-encoding", "identity").lower()) != "identity":
        return "gz" if "gzip" in encoding else "bin"
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    return _ENDINGS.get(media_type.rpartition("/")[2].rpartition("+")[2], "bin")
