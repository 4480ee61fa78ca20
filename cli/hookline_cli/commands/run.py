"""`hookline run`, and the list of the scripts that it finds by name."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from hookline.core.launches import OWN_LOOP
from hookline_cli import launching, loop, options
from hookline_cli.commands.sessions import print_session, resume_session
from hookline_cli.runs.folder import Note
from hookline_cli.terminal.output import cell, print_list


def run(
    ref: Annotated[
        str,
        typer.Argument(metavar="WORKFLOW", help="A workflow, a script's path, or a ready script."),
    ],
    directory: options.FolderOption = options.HERE,
    variables: options.Variables = "{}",
    message: Annotated[str | None, typer.Option(help="A first message.")] = None,
    trigger: options.Trigger = "manual",
    values: options.Values = None,
    args: launching.Args = None,
    args_file: launching.ArgsFile = None,
    budget: launching.Budget = None,
    concurrency: launching.Concurrency = None,
    harness: launching.Harness = None,
    model: launching.Model = None,
    detach: launching.Detach = False,
    resume_from: Annotated[
        str | None,
        typer.Option(metavar="ID", help="For a script: take this run's results."),
    ] = None,
    rerun_failures: launching.RerunFailures = False,
    as_json: options.AsJson = False,
) -> None:
    """Run one session here, with no server.

    A machine or a pipeline runs until it finishes or parks, and nothing is kept. A script, and
    whatever is detached, is kept in .hookline/runs, where `hookline sessions` finds it.
    """
    from hookline.core.errors import NotFound
    from hookline.core.values import clean_text
    from hookline.definitions import ready
    from hookline.definitions.reading.problems import suggest

    inputs, overrides = options.json_object(variables), options.pairs(values, "=", "--var")
    message = message and clean_text(message)
    body = launching.options_of(
        args, args_file, budget=budget, concurrency=concurrency, harness=harness
    )
    launching.check_back_end(model, harness)
    script, folder = launching.script_of(ref, directory), directory / "workflows" / ref
    is_published = "name" in script and folder.is_dir()
    is_script = (
        (folder / "workflow.mjs").is_file()
        if is_published
        else "source" in script or bool(ready.source_of(ref))
    )
    if not (is_script or is_published or (directory / "workflows").is_dir()):
        raise NotFound(f"there is no script or workflow {ref!r}. {suggest(ref, ready.NAMES)}")
    note = Note(str(directory.absolute()), is_published, model, detach, overrides)
    if is_script:
        if trigger != "manual" or sum(map(bool, ("args" in body, inputs, message))) > 1:
            raise typer.BadParameter("a script takes one of --args, --variables and --message")
        body |= script | ({"args": inputs or message} if inputs or message else {})
        if resume_from:
            body |= {"harness": OWN_LOOP} if model else {}
            body |= {"rerun_failures": True} if rerun_failures else {}
            resume_session(resume_from, body, note, options.DEFAULT, as_json)
        else:
            _keep(note, ("scripts", "sessions"), body, as_json)
    elif is_published and (body or resume_from):
        raise typer.BadParameter(f"{ref} is no script. Its inputs are --variables and --message.")
    elif detach:
        body = {"trigger": trigger, "variables": inputs, "message": message}
        _keep(note._replace(is_environment=True), ("workflows", ref, "sessions"), body, as_json)
    else:
        from hookline_cli.one_off import run_session
        from hookline_deployments.routing.calls import Call

        if model:
            raise typer.BadParameter(
                "it is for scripts. Name the model in hookline.yaml.", param_hint="--model"
            )
        call = Call("command line", trigger, inputs, message)
        session = loop.run(run_session(directory, overrides, ref, call))
        print_session(session, as_json)
        raise typer.Exit(1 if session["error"] else 0)


def scripts(
    directory: options.FolderOption = options.HERE, as_json: options.AsJson = False
) -> None:
    """List the scripts that `run` finds by name: the folder's, and Hookline's own."""
    from hookline.core.errors import Invalid
    from hookline.definitions import ready
    from hookline.definitions.script_files import read_script
    from hookline_deployments.versions.script_paths import read_file

    folder = directory / "workflows"
    found: dict[str, Path | None] = dict.fromkeys(ready.NAMES)
    found |= {path.stem: path for path in sorted(folder.glob("*.mjs"))}
    found |= {path.parent.name: path for path in sorted(folder.glob("*/workflow.mjs"))}
    records = []
    for name, path in found.items():
        try:
            meta = read_script(read_file(path) if path else ready.source_of(name) or "").meta
        except Invalid as fault:
            meta = {"description": str(fault)}
        about = {"description": meta["description"], "when_to_use": meta.get("whenToUse")}
        records.append({"name": name, "from": str(path or "hookline")} | about)
    if as_json:
        print_list(records, (), as_json)
        return
    for record in records:
        print(f"{cell(record['name'])}: {cell(record['description'], 2000)}")
        if record["when_to_use"]:
            print(f"  {cell(record['when_to_use'], 2000)}")


def _keep(note: Note, path: tuple[str, ...], body: dict[str, Any], as_json: bool) -> None:
    from hookline_cli.runs.client import LocalClient

    with closing(LocalClient(note)) as client:
        launching.see_through(
            client, client.post_whole(*path, body=body), note.is_detached, as_json
        )
