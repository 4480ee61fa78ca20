"""`hookline catalog`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hookline_cli.commands import options
from hookline_cli.commands.package import Registries, Trusted, registries
from hookline_cli.terminal.output import print_json, print_list

app = typer.Typer(name="catalog", help="Install packages from registries.", no_args_is_help=True)

_COLUMNS = ("name", "version", "type", "id", "action")


@app.command()
def install(
    wanted: Annotated[str, typer.Argument(metavar="NAME", help="A name, or NAME@range.")],
    directory: Annotated[
        Path,
        typer.Option("--dir", metavar="DIR", file_okay=False, help="The environment's folder."),
    ] = options.HERE,
    given: Registries = None,
    trusted: Trusted = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that were written or edited here.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Install or upgrade a package, with all that it needs, whole or not at all."""
    from hookline_deployments.packages import manifest, ranges, signing
    from hookline_deployments.packages.install import install
    from hookline_deployments.packages.registry import Catalog

    name, has_range, range = wanted.partition("@")
    if not manifest.is_name(name):
        raise typer.BadParameter(f"{name or wanted!r} {manifest.NAME_ADVICE}", param_hint="NAME")
    if has_range and not ranges.is_range(range):
        raise typer.BadParameter(f"{range!r} {manifest.RANGE_ADVICE}", param_hint="NAME")
    need = manifest.Need(name=name, range=range or None)
    with Catalog(registries(given, directory)) as catalog:
        keys = [signing.read_public(each) for each in trusted or ()]
        outcome = install(need, directory, catalog, keys, force)
    if as_json:
        print_json({"items": outcome.packages, "warnings": outcome.warnings})
        return
    print_list(outcome.packages, _COLUMNS, as_json=False)
    for warning in outcome.warnings:
        print(f"warning: {warning}", file=sys.stderr)
