"""`hookline run`, and the list of the scripts that it finds by name."""

from typing import Annotated, Any

import typer

from hookline.core.errors import NotFound
from hookline.core.launches import OWN_LOOP
from hookline_cli import loop
from hookline_cli.client.connecting import connect_here
from hookline_cli.client.following import see_through
from hookline_cli.commands import options, script_options
from hookline_cli.runs.folder import Setup, root_of
from hookline_cli.terminal.output import cell, print_list
from hookline_cli.terminal.sessions import print_session


def run(
    ref: Annotated[
        str,
        typer.Argument(metavar="WORKFLOW", help="A workflow, a script's path, or a ready script."),
    ],
    directory: options.FolderOption = options.HERE,
    variables: options.Inputs = "{}",
    message: Annotated[str | None, typer.Option(help="A first message.")] = None,
    trigger: options.Trigger = "manual",
    values: options.Vars = None,
    args: script_options.Args = None,
    args_file: script_options.ArgsFile = None,
    budget: script_options.Budget = None,
    concurrency: script_options.Concurrency = None,
    harness: script_options.Harness = None,
    model: script_options.Model = None,
    detach: script_options.Detach = False,
    resume_from: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="For a script: take the results of this run, which is kept here."
        ),
    ] = None,
    rerun_failures: script_options.RerunFailures = False,
    as_json: options.AsJson = False,
) -> None:
    """Run one session here, with no server.

    A machine or a pipeline runs until it finishes or parks, and nothing is kept. A script, and
    whatever is detached, is kept in .hookline/runs, where `hookline sessions` finds it. No notice
    is sent, but tools really run.
    """
    from hookline.definitions import ready
    from hookline.definitions.reading.problems import suggest
    from hookline_cli.runs.scripts import script_of

    inputs, overrides = options.json_object(variables), dict(values or ())
    body = script_options.launch_body(
        args, args_file, budget=budget, concurrency=concurrency, harness=harness
    )
    script_options.check_back_end(model, harness)
    if rerun_failures and not resume_from:
        raise typer.BadParameter("it goes with --resume-from", param_hint="--rerun-failures")
    script, folder = script_of(ref, directory), directory / "workflows" / ref
    is_published = "name" in script and folder.is_dir()
    is_script = (
        (folder / "workflow.mjs").is_file()
        if is_published
        else "source" in script or bool(ready.source_of(ref))
    )
    if not (is_script or is_published or (directory / "workflows").is_dir()):
        raise NotFound(
            f"{directory.resolve()} has no workflows/, and {ref!r} is no ready script. "
            f"{suggest(ref, ready.NAMES)}"
        )
    setup = Setup(str(directory.absolute()), is_published, model, detach, overrides)
    if is_script:
        if trigger != "manual" or sum(map(bool, ("args" in body, inputs, message))) > 1:
            raise typer.BadParameter("a script takes one of --args, --variables and --message")
        body |= script | ({"args": inputs or message} if inputs or message else {})
        if resume_from:
            if not root_of(resume_from):
                raise NotFound(
                    f"no run {resume_from} is kept here. "
                    "To resume one on a server, use `hookline sessions resume`."
                )
            body |= {"harness": OWN_LOOP} if model else {}
            body |= {"rerun_failures": True} if rerun_failures else {}
            _keep(setup, ("sessions", resume_from, "resume"), body, as_json)
        else:
            _keep(setup, ("scripts", "sessions"), body, as_json)
    elif is_published and (body or resume_from):
        raise typer.BadParameter(f"{ref} is no script. Its inputs are --variables and --message.")
    elif detach:
        body = {"trigger": trigger, "variables": inputs, "message": message}
        _keep(setup._replace(is_environment=True), ("workflows", ref, "sessions"), body, as_json)
    else:
        from hookline_cli.runs.one_off import run_session
        from hookline_deployments.routing.calls import DirectFiring

        if model:
            raise typer.BadParameter(
                "it is for scripts. Name the model in hookline.yaml.", param_hint="--model"
            )
        call = DirectFiring("command line", trigger, inputs, message)
        session = loop.run(run_session(directory, overrides, ref, call))
        print_session(session, as_json)
        raise typer.Exit(1 if session["error"] else 0)


def scripts(
    directory: options.FolderOption = options.HERE, as_json: options.AsJson = False
) -> None:
    """List the scripts that `run` finds by name: the folder's, and Hookline's own."""
    from hookline_cli.runs.scripts import named_scripts

    records = named_scripts(directory)
    if as_json:
        print_list(records, (), as_json)
        return
    for record in records:
        print(f"{cell(record['name'])}: {cell(record['description'], 2000)}")
        if record["when_to_use"]:
            print(f"  {cell(record['when_to_use'], 2000)}")


def _keep(setup: Setup, path: tuple[str, ...], body: dict[str, Any], as_json: bool) -> None:
    with connect_here(setup) as client:
        see_through(client, client.post_whole(*path, body=body), setup.is_detached, as_json)
