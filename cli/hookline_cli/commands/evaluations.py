"""`hookline test` and `hookline rehearse`: what a folder will do, before it is published."""

from pathlib import Path
from typing import Annotated

import typer

from hookline.core import clock
from hookline_cli import loop
from hookline_cli.client.server import Client
from hookline_cli.commands import options
from hookline_cli.local.variables import ProcessVariables


def test(
    directory: options.Folder = options.HERE,
    workflow: Annotated[
        list[str] | None,
        typer.Option(metavar="SLUG", help="Only this workflow's cases. May be repeated."),
    ] = None,
    deployment: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this deployment's cases. May be repeated."),
    ] = None,
    match: Annotated[
        list[str] | None,
        typer.Option(
            "--match",
            "-k",
            metavar="TEXT",
            help="Only cases with this in their name. May be repeated.",
        ),
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, max=100, help="How often to run each.")] = 1,
    min_pass_rate: Annotated[
        float, typer.Option(min=0.01, max=1, help="The share of a case's repeats that must pass.")
    ] = 1,
    record: Annotated[
        bool, typer.Option("--record", help="Save each case's model exchanges beside it.")
    ] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="Answer from the recordings, with no key or network.")
    ] = False,
    label: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What a recording is of. By default its models' names."),
    ] = None,
    junit: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write the results as JUnit XML."),
    ] = None,
    values: options.Vars = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a folder's cases on scratch storage. Nobody is notified, but unmocked tools run."""
    from hookline_cli.cases import running
    from hookline_cli.cases.junit import as_junit
    from hookline_deployments.cases.results import Order

    if record and replay:
        raise typer.BadParameter("give only one of the two", param_hint="--record and --replay")
    if label and not record:
        raise typer.BadParameter("it goes with --record", param_hint="--label")
    order = Order(
        workflows=workflow or [], deployments=deployment or [], match=match or [],
        repeat=repeat, min_pass_rate=min_pass_rate, replay=replay, writes=True,
    )  # fmt: skip
    variables = ProcessVariables(directory)
    version = running.runnable(directory, variables, environment, dict(values or ()))
    recorder = running.recorder_in(directory, label) if record else None
    if junit:
        # A path that cannot be written is known before any model is paid.
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(b"")
    results = loop.run(running.run_cases(version, variables, order, recorder, as_json=as_json))
    if junit:
        junit.write_bytes(as_junit(results))
    raise typer.Exit(1 if any(result.verdict == "failed" for result in results) else 0)


def rehearse(
    directory: options.Folder = options.HERE,
    since: Annotated[int | None, options.moment("From when.", "7d")] = None,
    until: Annotated[int | None, options.moment("Until when.", "now")] = None,
    deployment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this deployment's deliveries.")
    ] = None,
    run: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            max=1000,
            help="Also run this many of their sessions. Models are asked.",
        ),
    ] = 0,
    values: options.Vars = None,
    environment: options.Environment = None,
    as_json: options.AsJson = False,
) -> None:
    """Route a server's stored deliveries through a folder, and report what would be different.

    The server is only read. The exit status is 1 if a delivery that fired would be rejected.
    """
    from hookline_cli.cases import rehearsal_reports, rehearsing, running

    now = clock.now()
    span = (now - 7 * clock.DAY if since is None else since), (now if until is None else until)
    query = options.span(*span)
    client = Client(environment, directory)
    version = running.runnable(directory, client.variables, environment, dict(values or ()))
    history = rehearsing.History(client)
    rehearsal = history.rehearse(version, query, deployment)
    reruns = loop.run(history.rerun(version, rehearsal, run)) if run else None
    notes = history.notes(version, rehearsal, deployment)
    rehearsal_reports.report(rehearsal, span, reruns, notes, as_json=as_json)
    raise typer.Exit(1 if rehearsal.broken else 0)
