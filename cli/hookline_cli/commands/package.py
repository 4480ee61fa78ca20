"""`hookline package`"""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hookline.core.errors import Invalid
from hookline_cli.commands import options
from hookline_cli.local.variables import ProcessVariables
from hookline_cli.terminal.output import counted, print_json, print_list, print_one

if TYPE_CHECKING:
    from hookline_deployments.packages.package import Package

app = typer.Typer(
    name="package", help="Make, sign and publish installable packages.", no_args_is_help=True
)

Registries = Annotated[
    list[str] | None,
    typer.Option(
        "--registry",
        metavar="REGISTRY",
        help="A folder or, to install, a static site. May be repeated.",
        show_default="HOOKLINE_REGISTRY, a list with commas",
    ),
]
Trusted = Annotated[
    list[str] | None,
    typer.Option(
        "--trust",
        metavar="KEY",
        help="Require a signature by this public key, or the one in this file. May be repeated.",
    ),
]
_Source = Annotated[Path, typer.Argument(metavar="DIR", help="The package's folder.")]
_Either = Annotated[Path, typer.Argument(metavar="PATH", help="A package's folder or archive.")]
_Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="OUT", help="A folder, or a file that ends in .hpkg."),
]
_KEY = typer.Option("--private-key", metavar="FILE", help="The private key to sign with.")


def registries(given: list[str] | None, directory: Path) -> list[str]:
    listed = given or ProcessVariables(directory).get("HOOKLINE_REGISTRY", "").split(",")
    if not (addresses := [each.strip() for each in listed if each.strip()]):
        raise typer.BadParameter("name one, or set HOOKLINE_REGISTRY", param_hint="--registry")
    return addresses


@app.command()
def init(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The package's name.")] = None,
    type: Annotated[
        str, typer.Option(help="workflow-template, agent-template, competency or skill.")
    ] = "workflow-template",
    directory: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to write it.", show_default="NAME"),
    ] = None,
    named: Annotated[str | None, typer.Option("--name", help="The same as NAME.")] = None,
) -> None:
    """Write a manifest and a payload to start from."""
    from hookline.definitions.reading.problems import suggest
    from hookline_deployments.packages import manifest, scaffold

    if not (chosen := name or named) or (name and named):
        raise typer.BadParameter("give one name", param_hint="NAME")
    if not manifest.is_name(chosen):
        raise typer.BadParameter(f"{chosen!r} {manifest.NAME_ADVICE}", param_hint="NAME")
    try:
        manifest.supported(type)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--type") from None
    if (known := next((each for each in manifest.KINDS if each == type), None)) is None:
        raise typer.BadParameter(suggest(type, manifest.KINDS), param_hint="--type")
    directory = directory or Path(chosen)
    written = scaffold.write_scaffold(directory, known, chosen)
    print(f"Wrote {' and '.join(written)} in {directory}.")


@app.command()
def lint(directory: _Source = options.HERE, as_json: options.AsJson = False) -> None:
    """Report every problem in a package's folder."""
    from hookline_deployments.packages import contents
    from hookline_deployments.packages.lint import lint

    found = lint(contents.read_source(directory))
    about = found.manifest.package if found.manifest and not found.errors else None
    if as_json:
        print_json({"valid": bool(about), "problems": [each.as_json() for each in found.problems]})
    else:
        tally = sorted(Counter(problem.severity for problem in found.problems).items())
        parts = [f"{about.name} {about.version}"] if about else []
        parts += (counted(count, severity) for severity, count in tally)
        print(
            *found.problems, f"{'Valid' if about else 'Not valid'}: {', '.join(parts)}.", sep="\n"
        )
    raise typer.Exit(0 if about else 1)


@app.command()
def build(directory: _Source = options.HERE, output: _Output = None) -> None:
    """Write NAME-VERSION.hpkg, by default beside the folder. The same files give the same bytes."""

    if directory.is_file():
        raise Invalid(f"{directory} is not a folder")
    _save(_load(directory), output or directory.resolve().parent)


@app.command()
def publish(
    path: _Either = options.HERE,
    given: Registries = None,
    key: Annotated[Path | None, _KEY] = None,
) -> None:
    """Lint, build, sign with --private-key, and add to the first registry that is a folder."""
    from hookline_deployments.packages import registry

    folders = [each for each in registries(given, options.HERE) if not registry.is_site(each)]
    if not folders:
        raise Invalid("a site cannot be published to. Publish to a folder, and serve that.")
    target = registry.folder_at(folders[0])
    is_new = target.publish(package := _load(path, key))
    if is_new:
        print(f"Published {package.label} to {target.label}.")
    else:
        print(f"{package.label} is already in {target.label}, with the same contents.")


@app.command()
def inspect(path: _Either = options.HERE, as_json: options.AsJson = False) -> None:
    """Show a package's manifest, needs, hashes and files."""

    package = _load(path)
    release = package.release
    files = [{"path": name, "bytes": len(content)} for name, content in package.files.items()]
    record = package.manifest.package.model_dump(exclude_defaults=True) | {
        "id": package.findings.id,
        "content_hash": package.manifest.signing.content_hash,
        "archive_hash": release.archive_hash,
        "publisher_key": package.publisher,
        "needs": [need.model_dump() for need in release.needs],
    }
    if as_json:
        print_json(record | {"files": files})
        return
    print_one(record, as_json=False)
    print()
    print_list(files, ("path", "bytes"), as_json=False)


@app.command()
def keygen(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="For the private key.")] = Path(
        ".hookline-signing.key"
    ),
) -> None:
    """Make a signing key in FILE and FILE.pub, and print the public key."""
    from hookline_deployments.packages import signing

    public = signing.make_key(file)
    print(f"Wrote {file}, to keep secret, and {file}.pub, which holds:", file=sys.stderr)
    print(public)


@app.command()
def sign(key: Annotated[Path, _KEY], path: _Either = options.HERE, output: _Output = None) -> None:
    """Sign an archive in place, or build a signed one from a folder."""
    from hookline_deployments.packages import disk

    package = _load(path, key)
    if output is None and path.is_file():
        disk.write_whole(path, package.archive)
        print(path)
    else:
        _save(package, output or path.resolve().parent)


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="ARCHIVE", help="A .hpkg file.")],
    trusted: Trusted = None,
) -> None:
    """Check an archive's paths, its hash and any signature."""
    from hookline_deployments.packages import signing
    from hookline_deployments.packages.package import read_archive

    if file.is_dir():
        raise Invalid(f"{file} is a folder. Give the .hpkg file that `build` or `sign` wrote.")
    keys, package = [signing.read_public(each) for each in trusted or ()], read_archive(file)
    signing.check_trust(package.label, package.publisher, keys)
    if package.publisher:
        print(f"{package.label} is intact, and signed by {package.publisher}.")
    else:
        print(f"{package.label} matches its own hash, but is not signed.")


def _load(path: Path, key_file: Path | None = None) -> "Package":
    from hookline_deployments.packages import package, signing

    key = signing.read_private(key_file) if key_file else None
    if path.is_dir():
        built, warnings = package.build(path, key)
        for warning in warnings:
            print(warning, file=sys.stderr)
        return built
    found = package.read_archive(path)
    return package.seal(found.files, found.manifest, key) if key else found


def _save(package: "Package", output: Path) -> None:
    from hookline_deployments.packages import archive, disk
    from hookline_deployments.packages.package import file_name

    if output.suffix != archive.SUFFIX:
        output /= file_name(package.name, package.release.version)
    disk.write_whole(output, package.archive)
    print(output)
