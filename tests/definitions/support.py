"""Environments made in memory, and what `validate` would say of them."""

import json
from pathlib import Path
from textwrap import dedent

from hypothesis import HealthCheck, settings
from ruamel.yaml import YAML

from hookline_deployments.versions.version import read_version, version_of

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "cli/hookline_cli/example"

WORKFLOW = "workflows/main/workflow.yaml"
CONFIG = "hookline.yaml"
DEPLOYMENT = "deployments/shop.yaml"

MODELS = {"default": {"provider": "openai", "name": "small"}}
SCRIPT = "export default async () => {};"
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def parse(text):
    return YAML(typ="safe", pure=True).load(dedent(text))


def encode(content):
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return dedent(content).lstrip("\n").encode()
    return json.dumps(content, indent=1).encode()


def machine(start="", root="", **states):
    """A sound workflow, with YAML keys laid over its first state, its root and further states."""

    def keys(text):
        return parse(f"{{{text}}}")

    states = {slug: keys(text) for slug, text in states.items()}
    first = {"triggers": {"manual": None}, **keys(start)}
    return {"instructions": "Be brief.", "states": {"start": first, "done": {}, **states}} | keys(
        root
    )


def read(files, **values):
    """A sound environment with `files` laid over it. None removes a file."""
    files = {
        CONFIG: {"models": MODELS},
        WORKFLOW: machine(),
        "workflows/main/scripts/run.js": SCRIPT,
        "workflows/main/hooks/check.js": SCRIPT,
        **files,
    }
    encoded = {path: encode(content) for path, content in files.items() if content is not None}
    return read_version(version_of("default", encoded, values))


def found(files, *severities, **values):
    """Each problem as `severity key.path`, sorted."""
    return sorted(
        f"{problem.severity} {'.'.join(map(str, problem.path))}".strip()
        for problem in read(files, **values).problems
        if problem.severity in (severities or [problem.severity])
    )


def errors(files, **values):
    """The key path of each error, sorted."""
    return [entry.removeprefix("error").strip() for entry in found(files, "error", **values)]


def said(files, **values):
    return "\n".join(map(str, read(files, **values).problems))


def skill(slug):
    return {f"skills/{slug}/SKILL.md": f"---\nname: {slug}\ndescription: Helps.\n---\nText.\n"}
