"""Options that several commands share, and how their text is read."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from hookline.core import clock

Environment = Annotated[str, typer.Option("--env", envvar="HOOKLINE_ENV", help="The environment.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[
    bool,
    typer.Option(
        "--dry-run",
        help="Change nothing. List changed files, diagnostics and sessions on older versions.",
    ),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The environment's folder.")]
FolderOption = Annotated[
    Path, typer.Option("--dir", metavar="DIR", help="The environment's folder.")
]
Data = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder for SQLite, in place of HOOKLINE_DATABASE_URL."),
]
Values = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="Overrides a value under `vars`."),
]
Variables = Annotated[str, typer.Option(metavar="JSON", help="The inputs, as a JSON object.")]
Trigger = Annotated[str, typer.Option(help="The trigger's id.")]
Limit = Annotated[int, typer.Option(min=1, help="How many to list.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. With 0, a free one.")
]

DEFAULT = "default"
HERE = Path()
PORT = 8400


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
    except ValueError:
        raise typer.BadParameter("write it like 2027-01-05, 2027-01-05T09:00Z or 7d") from None
    if not 0 <= instant <= clock.now() + clock.LONGEST:
        raise typer.BadParameter("it must lie between 1970 and 100 years from now")
    return instant


def pairs(items: list[str] | None, separator: str, option: str) -> dict[str, str]:
    found = {}
    for item in items or ():
        name, separated, value = item.partition(separator)
        if not separated or not name.strip():
            raise typer.BadParameter(f"write {item!r} as NAME{separator}VALUE", param_hint=option)
        found[name.strip()] = value
    return found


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
