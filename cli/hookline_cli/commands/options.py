"""Options that several commands share, and how their text is read."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from hookline.core import clock


class Pair(NamedTuple):
    name: str
    value: str


def pairs(separator: str, help: str, *names: str) -> Any:
    """An option that may be repeated, each time with a name and a value."""

    def read(text: str) -> Pair:
        name, separated, value = text.partition(separator)
        if not separated or not name.strip():
            raise typer.BadParameter(f"write {text!r} as NAME{separator}VALUE")
        return Pair(name.strip(), value)

    metavar = f"NAME{separator}VALUE"
    return typer.Option(*names, metavar=metavar, parser=read, help=f"{help} May be repeated.")


Environment = Annotated[
    str | None,
    typer.Option(
        "--env", metavar="NAME", help="The environment.", show_default="HOOKLINE_ENV, or default"
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[
    bool,
    typer.Option(
        "--dry-run",
        help="Change nothing. List changed files, diagnostics and sessions on older versions.",
    ),
]
Folder = Annotated[
    Path, typer.Argument(metavar="DIR", file_okay=False, help="The environment's folder.")
]
FolderOption = Annotated[
    Path,
    typer.Option(
        "--dir", metavar="DIR", exists=True, file_okay=False, help="The environment's folder."
    ),
]
Data = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        file_okay=False,
        help="A folder for SQLite, in place of HOOKLINE_DATABASE_URL.",
    ),
]
Vars = Annotated[list[Pair] | None, pairs("=", "Overrides a value under `vars`.", "--var")]
Inputs = Annotated[str, typer.Option(metavar="JSON", help="The inputs, as a JSON object.")]
Trigger = Annotated[str, typer.Option(help="The trigger's id.")]
Limit = Annotated[int, typer.Option(min=1, help="How many to list.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. With 0, a free one.")
]

HERE = Path()


def moment(help: str, default: str | bool = False) -> Any:
    """An option whose value is an instant."""
    forms = "A date or time, in UTC unless it has an offset, or a duration ago such as 7d."
    return typer.Option(
        metavar="TIME", parser=_instant, help=f"{help} {forms}", show_default=default
    )


def _instant(text: str) -> int:
    try:
        if clock.DURATION.fullmatch(text):
            instant = clock.now() - clock.parse_duration(text)
        else:
            given = datetime.fromisoformat(text)
            instant = clock.to_instant(given if given.tzinfo else given.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise typer.BadParameter("write it like 2027-01-05, 2027-01-05T09:00Z or 7d") from None
    if not 0 <= instant <= clock.now() + clock.LONGEST:
        raise typer.BadParameter("it must lie between 1970 and 100 years from now")
    return instant


def sqlite_folder(data: Path | None, variables: Mapping[str, str]) -> Path:
    """For a command that goes straight to the database, which has to be named just once."""
    if data and "HOOKLINE_DATABASE_URL" in variables:
        raise typer.BadParameter(
            "HOOKLINE_DATABASE_URL names a database too. Leave out one of them.",
            param_hint="--data",
        )
    # A replica that fell back on a SQLite file of its own would acknowledge what it then loses.
    if not data and "HOOKLINE_DATABASE_URL" not in variables:
        raise typer.BadParameter(
            "set HOOKLINE_DATABASE_URL, or name a folder for SQLite with --data"
        )
    return data or HERE


def span(since: int | None, until: int | None) -> dict[str, str]:
    """--since and --until, as the API takes them."""
    if since is not None and until is not None and since > until:
        raise typer.BadParameter("it lies before --since", param_hint="--until")
    given = {"since": since, "until": until}
    return {name: clock.rfc3339(at) for name, at in given.items() if at is not None}


def duration(text: str) -> int:
    try:
        return clock.parse_duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def json_object(text: str) -> dict[str, Any]:
    from hookline.core.errors import Unreadable
    from hookline.core.values import parse_json

    try:
        value = parse_json(text)
    except Unreadable as error:
        raise typer.BadParameter(str(error), param_hint="--variables") from None
    if not isinstance(value, dict):
        raise typer.BadParameter(
            'expected a JSON object, like {"amount": 5}', param_hint="--variables"
        )
    return value
