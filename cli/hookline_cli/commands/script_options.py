"""The options that `run` and `sessions resume` have for a script."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hookline.core.errors import Unreadable
from hookline.core.launches import MAX_CONCURRENCY, OWN_LOOP


def _option(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=f"For a script: {help}", **more)


Args = Annotated[str | None, _option("its args, as JSON or else text.", metavar="JSON")]
ArgsFile = Annotated[
    Path | None, _option("a file that holds its args, in place of --args.", metavar="FILE")
]
Budget = Annotated[
    int | None,
    _option("the tokens that it may use, after which agent() throws.", min=1, max=10**15),
]
Concurrency = Annotated[
    int | None, _option(f"agents at work at once, kept between 1 and {MAX_CONCURRENCY}.")
]
Harness = Annotated[
    str | None,
    _option(
        "who does its agent() calls: codex, claude, cursor or a configured command.", metavar="NAME"
    ),
]
Model = Annotated[
    str | None,
    _option(
        "the model, where there is no hookline.yaml.",
        show_default="HOOKLINE_MODEL",
        metavar="PROVIDER/NAME",
    ),
]
Detach = Annotated[
    bool, typer.Option("--detach", help="Print the session's id, and leave it running.")
]
RerunFailures = Annotated[
    bool, _option("in resuming, also repeat the calls that gave null.", "--rerun-failures")
]


def check_back_end(model: str | None, harness: str | None) -> None:
    if model and harness not in (None, OWN_LOOP):
        raise typer.BadParameter("a harness chooses its own model", param_hint="--model")


def launch_body(args: str | None, file: Path | None, **given: int | str | None) -> dict[str, Any]:
    """The part of a start's body that these options make."""
    from hookline.core.values import parse_json
    from hookline_deployments.versions.script_paths import read_file

    body: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if (text := read_file(file, limit=25_000_000) if file else args) is not None:
        try:
            body["args"] = parse_json(text)
        except Unreadable as error:
            if text.lstrip().startswith(("{", "[")):
                hint = "--args-file" if file else "--args"
                raise typer.BadParameter(str(error), param_hint=hint) from None
            body["args"] = text
    return body
