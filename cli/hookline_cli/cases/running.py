"""`hookline test`: a folder's cases, with their progress and their results."""

import time
from pathlib import Path

from hookline.core.errors import Invalid
from hookline.process.settings import read_settings
from hookline.services.secrets import Secrets
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_cli.cases import case_reports
from hookline_cli.local.folders import read_folder
from hookline_cli.local.variables import ProcessVariables
from hookline_cli.terminal.output import print_json
from hookline_cli.terminal.progress import showing_progress
from hookline_deployments.cases.finding import chosen_cases
from hookline_deployments.cases.results import CaseResult, Order
from hookline_deployments.versions.directories import write_into
from hookline_deployments.versions.version import Version
from hookline_runtime.cases.runner import Recorder, Runner


def runnable(
    directory: Path, variables: ProcessVariables, environment: str | None, values: dict[str, str]
) -> Version:
    configure_logs(read_settings(LogSettings, variables))
    version = read_folder(directory, values, variables.environment(environment))
    if faults := [
        p._replace(severity="error") for p in version.problems if p.severity != "warning"
    ]:
        raise Invalid("\n".join(["the folder cannot run as it is:", *map(str, faults)]))
    return version


def recorder_in(directory: Path, label: str | None) -> Recorder:
    return Recorder(lambda path, content: write_into(directory, {path: content}), label)


async def run_cases(
    version: Version,
    variables: ProcessVariables,
    order: Order,
    recorder: Recorder | None,
    *,
    as_json: bool,
) -> list[CaseResult]:
    cases, results, started = chosen_cases(version, order), [], time.monotonic()
    runner = Runner(version, Secrets(variables), order, recorder)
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
    return results
