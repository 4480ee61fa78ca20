"""Commands on an environment's folder."""

import base64
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from hookline_cli import loop
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.local.variables import ProcessVariables
from hookline_cli.terminal.output import counted, print_json
from hookline_cli.terminal.previews import end_dry_run, print_published


def init(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", file_okay=False, help="Where to write it.")
    ],
) -> None:
    """Write a working environment to start from."""
    from hookline_cli.local import starter

    starter.write_starter(directory)
    print(f"Wrote an environment to {directory}. To try it:\n")
    print(f"  cd {shlex.quote(str(directory))}")
    print("  hookline test")
    print("  hookline up --watch")
    print(f"  hookline send {starter.DEPLOYMENT} {starter.PAYLOAD}    # in a second terminal")


def validate(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The environment's folder, or a script's file.")
    ] = options.HERE,
    values: options.Vars = None,
    as_json: options.AsJson = False,
) -> None:
    """Report every problem in a folder or a script. This needs no server, secrets or model."""
    from hookline.definitions.script_files import SUFFIXES
    from hookline_cli.local.folders import read_folder
    from hookline_deployments.cases.finding import problems_in_cases
    from hookline_deployments.versions.script_paths import problems_in

    if directory.suffix in SUFFIXES and not directory.is_dir():
        problems, found = problems_in(directory), ["1 script"]
    elif directory.is_file():
        raise typer.BadParameter(
            f"{directory} is no script. Give the folder that holds workflows/.", param_hint="DIR"
        )
    else:
        version = read_folder(directory, dict(values or ()))
        problems = version.problems + problems_in_cases(version)
        found = [
            counted(len(version.bundles), "workflow"),
            counted(len(version.deployments), "deployment"),
        ]
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        print_json({"valid": not errors, "problems": [problem.as_json() for problem in problems]})
    else:
        print(*problems, sep="\n", end="\n" if problems else "")
        counts = [counted(errors, "error")] if errors else found
        counts += [counted(len(problems) - errors, "warning")] if len(problems) > errors else []
        print(f"{'Not valid' if errors else 'Valid'}: {', '.join(counts)}.")
    raise typer.Exit(1 if errors else 0)


def schema(
    kind: Annotated[
        Literal["workflow", "deployment", "hookline", "case", "deployment-case"],
        typer.Argument(help="The kind of file."),
    ],
) -> None:
    """Print the JSON Schema of a kind of file, for editors."""
    from hookline_deployments.versions.schemas import json_schema

    print_json(json_schema(kind))


def publish(
    directory: options.Folder = options.HERE,
    environment: options.Environment = None,
    values: options.Vars = None,
    data: options.Data = None,
    dry_run: options.DryRun = False,
    as_json: options.AsJson = False,
) -> None:
    """Make a folder the current version of an environment, whole or not at all.

    This goes straight to the database with --data, or if HOOKLINE_DATABASE_URL is set and
    HOOKLINE_URL is not. Otherwise it goes through the server.
    """
    from hookline_deployments.versions.directories import read_directory

    overrides = dict(values or ())
    files, variables = read_directory(directory, skip=data), ProcessVariables(directory)
    environment = variables.environment(environment)
    if data or ("HOOKLINE_DATABASE_URL" in variables and "HOOKLINE_URL" not in variables):
        from hookline_cli.serving import cluster

        work = cluster.preview if dry_run else cluster.publish
        answer = loop.run(
            work(variables, options.sqlite_folder(data, variables), environment, files, overrides)
        )
    else:
        encoded = {path: base64.b64encode(content).decode() for path, content in files.items()}
        route = ("versions", "preview") if dry_run else ("versions",)
        answer = Client(environment, directory).post(*route, files=encoded, vars=overrides)
    if dry_run:
        end_dry_run(answer, as_json)
    print_published(answer, "Published", as_json)
