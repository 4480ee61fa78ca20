"""`hookline audit`"""

import csv
import json
import re
import sys
from typing import Annotated, Literal

import typer

from hookline.core.access import Action, Via
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import Record, fields, print_list

app = typer.Typer(name="audit", help="See who did what, and when.", no_args_is_help=True)

Actor = Annotated[str | None, typer.Option(help="Only what this person or service did.")]
Route = Annotated[Via | None, typer.Option(help="Only what came by this route.")]
KeyId = Annotated[str | None, typer.Option(help="Only what was done with this key.")]
Act = Annotated[Action | None, typer.Option(help="Only acts of this kind.")]
Subject = Annotated[str | None, typer.Option(help="Only what was done to this id or name.")]
Since = Annotated[int | None, options.moment("Only from this time on.")]
Until = Annotated[int | None, options.moment("Only up to this time.")]

_COLUMNS = ("id", "at", "actor", "via", "key_id", "action", "subject", "details")
# Where a spreadsheet would see a formula begin. Some split cells at semicolons and tabs too.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


@app.command("list")
def list_entries(
    actor: Actor = None,
    via: Route = None,
    key_id: KeyId = None,
    action: Act = None,
    subject: Subject = None,
    since: Since = None,
    until: Until = None,
    limit: options.Limit = 50,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List entries, newest first."""
    filters = {"actor": actor, "via": via, "key_id": key_id, "action": action, "subject": subject}
    found = Client(environment).items("audit", limit=limit, **filters, **options.span(since, until))
    shown = found if as_json else ({**each, "details": fields(each["details"])} for each in found)
    print_list(shown, ("at", "actor", "via", "action", "subject", "details"), as_json)


@app.command()
def export(
    format: Annotated[Literal["jsonl", "csv"], typer.Option(help="JSON lines, or CSV.")] = "jsonl",
    actor: Actor = None,
    via: Route = None,
    key_id: KeyId = None,
    action: Act = None,
    subject: Subject = None,
    since: Since = None,
    until: Until = None,
    environment: options.Environment = None,
) -> None:
    """Print every entry that matches, newest first."""
    filters = {"actor": actor, "via": via, "key_id": key_id, "action": action, "subject": subject}
    found = Client(environment).items("audit", limit=None, **filters, **options.span(since, until))
    if format == "jsonl":
        sys.stdout.writelines(f"{json.dumps(entry)}\n" for entry in found)
        return
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    writer.writerows([_as_text(entry[name]) for name in _COLUMNS] for entry in found)


def _as_text(value: str | Record | None) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "" if value is None else _FORMULA.sub("'", text)
