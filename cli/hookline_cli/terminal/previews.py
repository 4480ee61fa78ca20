"""What a publish did, or what it would do, on the terminal."""

import sys
from collections.abc import Iterator
from typing import NoReturn

import typer

from hookline_cli.terminal.output import Record, cell, print_json, print_list

_LONGEST_LINE = 2000
_SESSION_COLUMNS = ("version", "workflow", "state", "status", "count", "note")


def print_published(published: Record, verb: str, as_json: bool) -> None:
    if as_json:
        print_json(published)
        return
    for warning in published["warnings"]:
        print(warning, file=sys.stderr)
    print(f"{verb} {published['version']} as {published['environment']}.")


def end_dry_run(preview: Record, as_json: bool) -> NoReturn:
    """Prints the preview, and exits as the publish would have."""
    if as_json:
        print_json(preview)
    else:
        print_section("Files", _differences(preview["changes"]["files"]))
        print_section("Values (--var)", _differences(preview["changes"]["vars"]))
        print_section("Diagnostics", (problem["text"] for problem in preview["problems"]))
        _print_sessions(preview["sessions"])
        print(_verdict(preview))
    raise typer.Exit(0 if preview["publishable"] else 1)


def print_section(title: str, lines: Iterator[str]) -> None:
    if shown := [f"  {cell(line, _LONGEST_LINE)}" for line in lines]:
        print(f"{title}:", *shown, sep="\n", end="\n\n")


def _differences(difference: Record) -> Iterator[str]:
    return (f"{how:7}  {name}" for how, names in difference.items() for name in names)


def _print_sessions(groups: list[Record]) -> None:
    if not groups:
        return
    total = sum(group["count"] for group in groups)
    print(f"Unfinished sessions that would stay on older versions ({total}):")
    notes = {kind: f"the new files have no such {kind}" for kind in ("workflow", "state")}
    rows = ({**group, "note": notes.get(group["missing"])} for group in groups)
    print_list(rows, _SESSION_COLUMNS, as_json=False, indent="  ")
    print()


def _verdict(preview: Record) -> str:
    version, current, environment = preview["version"], preview["current"], preview["environment"]
    if not preview["publishable"]:
        return f"Dry run: publishing as {environment} would be refused, for the errors above."
    if version == current:
        return f"Dry run: {version} is already the current version of {environment}."
    if current is None:
        return f"Dry run: would create the environment {environment}, with {version}."
    return f"Dry run: would publish {version} as {environment}, in place of {current}."
