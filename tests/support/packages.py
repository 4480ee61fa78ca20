"""Packages, a registry and an environment, with the commands run in this process."""

import json
import shutil
from functools import cache

import tomlkit
import typer
from typer.testing import CliRunner

from hookline_cli import main
from hookline_cli.commands import catalog, package
from hookline_deployments.packages.package import build
from hookline_deployments.packages.registry import FolderRegistry
from tests.support.processes import write_files


@cache
def _commands():
    app = typer.Typer(cls=main.app.info.cls)
    app.add_typer(package.app)
    app.add_typer(catalog.app)
    return app


def run(*arguments):
    """The exit status, and all that was printed."""
    result = CliRunner().invoke(_commands(), list(map(str, arguments)), env={"COLUMNS": "300"})
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return result.exit_code, result.output


def ok(*arguments):
    status, output = run(*arguments)
    assert status == 0, output
    return output


def refused(*arguments):
    status, output = run(*arguments)
    assert status == 1, output
    return output


def files_of(type, name, payload, version="1.0.0", **tables):
    manifest = {"package": {"type": type, "name": name, "version": version}}
    manifest |= {key.replace("_", "-"): table for key, table in tables.items()}
    return {"MANIFEST.toml": tomlkit.dumps(manifest)} | {
        f"payload/{path}": content for path, content in payload.items()
    }


def markdown(name, **keys):
    return f"---\n{json.dumps({'name': name, 'description': 'For tests.'} | keys)}\n---\nWork.\n"


def skill(name, version="1.0.0", extra=None, **tables):
    payload = {"SKILL.md": markdown(name) + version} | (extra or {})
    return files_of("skill", name, payload, version, **tables)


def agent(name, version="1.0.0", front=None, **tables):
    payload = {"AGENT.md": markdown(name, **front or {})}
    return files_of("agent-template", name, payload, version, **tables)


def pipeline(name, agents, version="1.0.0", steps=None, **tables):
    steps = steps or [{"agent": each} for each in agents]
    payload = {"workflow.json": json.dumps({"agents_required": agents, "steps": steps})}
    return files_of("workflow-template", name, payload, version, **tables)


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


class Shelf:
    def __init__(self, root):
        self.root, self.registry, self.env = root, root / "registry", root / "env"

    def source(self, files):
        shutil.rmtree(self.root / "source", ignore_errors=True)
        return write_files(self.root / "source", files)

    def publish(self, *packages, key=None, to=None):
        for files in packages:
            FolderRegistry(to or self.registry).publish(build(self.source(files), key)[0])

    def command(self, name, *options):
        return "catalog", "install", name, "--dir", self.env, "--registry", self.registry, *options

    def install(self, name, *options):
        return ok(*self.command(name, *options))

    def refuses(self, name, *options):
        """What it says, once it is sure that nothing changed."""
        before = self.env.exists(), tree(self.env)
        output = refused(*self.command(name, *options))
        assert (self.env.exists(), tree(self.env)) == before
        return output

    @property
    def lock(self):
        return json.loads((self.env / "packages.lock").read_text())["packages"]

    @property
    def versions(self):
        return {name: entry["version"] for name, entry in self.lock.items()}
