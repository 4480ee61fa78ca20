"""`hookline drill`"""

import os
import random
from typing import Annotated, Any

import typer

from hookline.core.errors import Invalid
from hookline_cli import loop
from hookline_cli.commands import options
from hookline_cli.terminal.output import print_json

_FINDINGS = {
    "lost": "lost",
    "doubled": "started twice",
    "stuck": "stuck",
    "out_of_order": "out of order",
    "repeated_writes": "repeated writes",
}
_EXAMPLES = 5


def drill(
    deliveries: Annotated[
        int, typer.Option(min=1, max=100_000, help="How many events to send.")
    ] = 2000,
    faults: Annotated[
        int, typer.Option(min=0, max=10_000, help="How many kills, freezes and stops.")
    ] = 10,
    seed: Annotated[
        int | None, typer.Option(help="Repeats an earlier drill's faults.", show_default="random")
    ] = None,
    gateways: Annotated[int, typer.Option(min=1, max=16, help="How many to run.")] = 2,
    runtimes: Annotated[int, typer.Option(min=1, max=16, help="How many to run.")] = 2,
    database_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="HOOKLINE_DATABASE_URL",
            help="A PostgreSQL database to make a scratch schema in.",
            show_default="SQLite",
        ),
    ] = None,
    kafka_brokers: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            envvar="HOOKLINE_KAFKA_BROKERS",
            help="A Kafka cluster to make scratch topics in.",
        ),
    ] = None,
    patience: Annotated[
        int,
        typer.Option(min=10, metavar="SECONDS", help="Give up after this long with no progress."),
    ] = 60,
    keep: Annotated[bool, typer.Option("--keep", help="Keep the storage and the logs.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Crash a scratch cluster under load, and check that nothing is lost or done twice."""
    from hookline.store.kafka.settings import read_kafka_settings
    from hookline_cli.drill.run import Plan, run_drill

    if faults > deliveries:
        raise typer.BadParameter("there cannot be more than --deliveries", param_hint="--faults")
    seed = random.randrange(1_000_000) if seed is None else seed
    given = {"HOOKLINE_DATABASE_URL": database_url, "HOOKLINE_KAFKA_BROKERS": kafka_brokers}
    variables = {name: value for name, value in {**os.environ, **given}.items() if value}
    try:
        read_kafka_settings({"HOOKLINE_KAFKA_BROKERS": kafka_brokers} if kafka_brokers else {})
    except Invalid as mistake:
        advice = str(mistake).partition(": ")[2]
        raise typer.BadParameter(advice, param_hint="--kafka-brokers") from None
    plan = Plan(deliveries, faults, seed, gateways, runtimes, patience, keep)
    report = loop.run(run_drill(plan, variables))
    (print_json if as_json else _print_report)(report)
    raise typer.Exit(0 if report["passed"] else 1)


def _print_report(report: dict[str, Any]) -> None:
    rows = [
        ("acknowledged", report["acknowledged"], f"of {report['deliveries']:,}"),
        ("faults", report["faults"], ""),
        ("retries", report["retries"], ""),
        ("redeliveries", report["redeliveries"], ""),
        ("writes", report["writes"], ""),
        ("escalations", report["escalations"], ""),
        ("crashes", report["crashes"], ""),
    ]
    for name, numbers in (report["findings"] or {}).items():
        examples = ", ".join(map(str, numbers[:_EXAMPLES]))
        rows.append((_FINDINGS[name], len(numbers), examples and f"such as delivery {examples}"))
    for label, count, note in rows:
        print(f"{label:16}{count:8,}  {note}".rstrip())
    if report["findings"] is None:
        print("No gateway answered the audit.")
    verdict = "Passed" if report["passed"] else "FAILED"
    print(f"{verdict} in {report['seconds']:.0f} s, with --seed {report['seed']}.")
    if report["files"]:
        print(f"The logs are in {report['files']}.")
