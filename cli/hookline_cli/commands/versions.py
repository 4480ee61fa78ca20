"""`hookline versions`"""

import base64
from collections.abc import Iterator
from typing import Annotated

import typer

from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.terminal.output import Record, print_json, print_list, print_one
from hookline_cli.terminal.previews import end_dry_run, print_published, print_section

app = typer.Typer(
    name="versions", help="List, show and restore published versions.", no_args_is_help=True
)

Id = Annotated[str, typer.Argument(help="The version's id, as `list` shows it.")]

_COLUMNS = ("id", "current", "published_at", "published_by")


@app.command("list")
def list_versions(
    limit: options.Limit = 50,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """List versions, the last published first."""
    found = Client(environment).items("versions", limit=limit)
    if not as_json:
        found = (each | {"current": "yes" if each["current"] else None} for each in found)
    print_list(found, _COLUMNS, as_json)


@app.command()
def show(id: Id, environment: options.Environment = None, as_json: options.AsJson = False) -> None:
    """List a version's files and values, each marked with what restoring it would do."""
    version = Client(environment).get("versions", id)
    if as_json:
        print_json(version)
        return
    facts = {name: version[name] for name in (*_COLUMNS, "created_at")}
    print_one(facts | {"current": "yes" if version["current"] else "no"}, as_json=False)
    print()
    files = {
        path: f"{path} ({len(base64.b64decode(content)):,} bytes)"
        for path, content in version["files"].items()
    }
    values = {name: f"{name}={value}" for name, value in version["vars"].items()}
    against = "" if version["current"] else ", as they would change the current version"
    print_section(f"Files{against}", _marked(files, version["changes"]["files"]))
    print_section("Values (--var)", _marked(values, version["changes"]["vars"]))


@app.command()
def restore(
    id: Id,
    dry_run: options.DryRun = False,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Make an earlier version current again. It passes the same checks as any publish."""
    client = Client(environment)
    if dry_run:
        version = client.get("versions", id)
        preview = client.post("versions", "preview", files=version["files"], vars=version["vars"])
        end_dry_run(preview, as_json)
    print_published(client.post("versions", id, "restore"), "Restored", as_json)


def _marked(lines: dict[str, str], difference: Record) -> Iterator[str]:
    """`lines` is by name. What only the current version has is listed too, as removed."""
    marks = {name: how for how, names in difference.items() for name in names}
    for name in sorted(lines.keys() | marks.keys()):
        line = lines.get(name, name)
        yield f"{marks.get(name, 'same'):7}  {line}" if marks else line
