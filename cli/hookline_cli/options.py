"""Options that several commands share, and how their text is read."""

from pathlib import Path
from typing import Annotated, Any

import typer

Environment = Annotated[str, typer.Option("--env", envvar="HOOKLINE_ENV", help="The environment.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="The environment's folder.")]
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
