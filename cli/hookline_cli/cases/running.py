"""`hookline test`: a folder's cases, with their progress and their results."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hookline.core.errors import Invalid
from hookline.services.secrets import Secrets
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_cli.cases import case_reports
from hookline_cli.cases.junit import as_junit
from hookline_cli.local import Variables, write_or_remove
from hookline_cli.terminal.output import cell, print_json
from hookline_deployments.cases.finding import chosen_cases
from hookline_deployments.cases.results import Order
from hookline_deployments.versions.directories import read_directory
from hookline_deployments.versions.version import Version, read_version, version_of
from hookline_runtime.cases.runner import Recorder, Runner


def read_folder(directory: Path, environment: str, values: dict[str, str]) -> Version:
    configure_logs(LogSettings())
    version = read_version(version_of(environment, read_directory(directory), values))
    if faults := [
        p._replace(severity="error") for p in version.problems if p.severity != "warning"
    ]:
        raise Invalid("\n".join(["the folder cannot run as it is:", *map(str, faults)]))
    return version


def recorder_in(directory: Path, label: str | None) -> Recorder:
    return Recorder(lambda path, content: write_or_remove(directory / path, content), label)


async def run_cases(
    directory: Path,
    version: Version,
    order: Order,
    recorder: Recorder | None,
    junit: Path | None,
    *,
    as_json: bool,
) -> bool:
    """Whether none has failed."""
    cases, results, started = chosen_cases(version, order), [], time.monotonic()
    runner = Runner(version, Secrets(Variables(directory)), order, recorder)
    if junit:
        # A path that cannot be written is known before any model is paid.
        write_or_remove(junit, b"")
    for done, case in enumerate(cases):
        with showing_progress(len(cases)) as show:
            show(done, case.name)
            results.append(result := await runner.run(case))
        if not as_json:
            print(*case_reports.describe(result), sep="\n", flush=True)
    summary = case_reports.summary(results, time.monotonic() - started)
    if as_json:
        print_json(summary | {"cases": [result.model_dump() for result in results]})
    else:
        print("", *case_reports.closing_words(summary, results, order), sep="\n")
    if junit:
        write_or_remove(junit, as_junit(results))
    return not summary["failed"]


@contextmanager
def showing_progress(total: int | None) -> Iterator[Callable[[int, str], None]]:
    """A bar on a terminal, which leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda done, what: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), progress.BarColumn(20), progress.MofNCompleteColumn()
    what = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), what,
        console=Console(stderr=True), transient=True, redirect_stdout=False,
    ) as bar:  # fmt: skip
        task = bar.add_task("", total=total)
        yield lambda done, what: bar.update(task, completed=done, description=cell(what, 60))
