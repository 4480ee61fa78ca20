"""What `run` and `sessions resume` share: a script's options, and seeing its run through."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hookline.core.errors import Invalid, Unreadable
from hookline.core.launches import OWN_LOOP
from hookline_cli.client import Client
from hookline_cli.following import attend
from hookline_cli.terminal.output import print_json


def _option(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=f"For a script: {help[0].lower()}{help[1:]}", **more)


Args = Annotated[str | None, _option("Its args, as JSON or else text.", metavar="JSON")]
ArgsFile = Annotated[Path | None, _option("A file that holds them.", metavar="FILE")]
Budget = Annotated[int | None, _option("Tokens, after which agent() throws.", min=1, max=10**15)]
Concurrency = Annotated[int | None, _option("Agents at work at once, from 1 to 16.")]
Harness = Annotated[
    str | None, _option("codex, claude, cursor or a configured command.", metavar="NAME")
]
Model = Annotated[
    str | None,
    _option("Where there is no hookline.yaml. Also HOOKLINE_MODEL.", metavar="PROVIDER/NAME"),
]
Detach = Annotated[
    bool, typer.Option("--detach", help="Print the session's id, and leave it running.")
]
RerunFailures = Annotated[
    bool, _option("In resuming, also repeat the calls that gave null.", "--rerun-failures")
]


def check_back_end(model: str | None, harness: str | None) -> None:
    if model and harness not in (None, OWN_LOOP):
        raise typer.BadParameter("a harness chooses its own model", param_hint="--model")


def is_path(ref: str) -> bool:
    return "/" in ref or ref.endswith((".mjs", ".js"))


def script_of(ref: str, directory: Path, within: Path | None = None) -> dict[str, Any]:
    """What stands for a name or a path in the body of a start."""
    from hookline.definitions.script_files import BadScript, read_script
    from hookline_deployments.versions.script_paths import read_file, read_within

    path = Path(ref) if is_path(ref) else directory / "workflows" / f"{ref}.mjs"
    if not is_path(ref) and (path.with_suffix("").is_dir() or not path.is_file()):
        return {"name": ref}
    source = read_within(path, within) if within else read_file(path)
    try:
        read_script(source)
    except BadScript as fault:
        raise Invalid(str(fault.in_file(str(path)))) from None
    return {"source": source, "path": str(path.absolute())}


def options_of(args: str | None, file: Path | None, **given: int | str | None) -> dict[str, Any]:
    from hookline.core.values import clean_text, parse_json
    from hookline_deployments.versions.script_paths import read_file

    body: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if (text := read_file(file, limit=25_000_000) if file else args) is not None:
        try:
            body["args"] = parse_json(text)
        except Unreadable as error:
            if text.lstrip().startswith(("{", "[")):
                hint = "--args-file" if file else "--args"
                raise typer.BadParameter(str(error), param_hint=hint) from None
            body["args"] = clean_text(text)
    return body


def see_through(client: Client, session: dict[str, Any], detach: bool, as_json: bool) -> None:
    """The result goes to standard output, and all else to standard error."""
    if detach:
        print_json(session) if as_json else print(session["id"])
        print(f"Follow it with: hookline sessions watch {session['id']} --follow", file=sys.stderr)
        return
    session = attend(client, session["id"])["session"]
    if as_json:
        print_json(session)
    elif (output := session["output"]) is not None:
        print(_for_stdout(output))
    if error := session["error"]:
        print(f"hookline: {_printable(error['reason'])}", file=sys.stderr)
        raise typer.Exit(1)


def _for_stdout(output: Any) -> str:
    text = output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False)
    return _printable(text) if sys.stdout.isatty() else text


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)
