"""Holds each fenced block of a page against the schema or the parser of its language."""

import ast
import json
import re
import tomllib
from functools import cache

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from ruamel.yaml import YAML, YAMLError

from hookline.core.errors import Invalid
from hookline.definitions.javascript import find_fault, runnable
from hookline.definitions.script_files import read_script
from hookline.services.pii.policy import PolicyFile
from hookline_deployments.versions.schemas import json_schema
from tests.docs.pages import ROOT, SHELLS, blocks

_UNPARSED = ("", "text", "dockerfile", "markdown", "promql", *SHELLS)
_KINDS = {
    r"hookline\.yaml": "hookline",
    r"deployments/[^/]+\.yaml": "deployment",
    r"deployments/[^/]+/tests/.+\.test\.yaml": "deployment-case",
    r"workflows/[^/]+/workflow\.yaml": "workflow",
    r"workflows/[^/]+/tests/.+\.test\.yaml": "case",
}


def faults(page):
    for block in blocks(page):
        try:
            if block.language not in _UNPARSED:
                _PARSERS.get(block.language, _unknown)(block)
            elif block.path and block.path.endswith(".yaml"):
                _unknown(block)
        except (ValueError, SyntaxError, YAMLError, Invalid) as fault:
            yield f"the block that begins {block.text.partition(chr(10))[0]!r}: {fault}"


def _unknown(block):
    raise ValueError(f"nothing checks the language {block.language!r}")


def _javascript(block):
    if "export const meta" in block.text:
        read_script(block.text)
    elif fault := find_fault(runnable(block.text)):
        raise ValueError(fault.message)


def _yaml(block):
    """A block that names its file is that whole file. Any other must be a part of some file."""
    keys = _read(block.text)
    if not isinstance(keys, dict):
        raise ValueError("it is not a mapping")
    if block.path:
        homes = [(kind, keys) for path, kind in _KINDS.items() if re.fullmatch(path, block.path)]
    else:
        homes = _homes(keys)
    errors = [(kind, best_match(_validator(kind).iter_errors(whole))) for kind, whole in homes]
    if all(error for _, error in errors):
        why = "".join(f"\n  as {kind}: {e.json_path}: {e.message[:150]}" for kind, e in errors)
        raise ValueError(f"it fits no schema{why}")


def _homes(keys):
    """Each kind of file that a fragment may be from, with the least that makes it whole."""
    source = {"type": "webhook", "sender": "none"}
    return [
        ("hookline", keys),
        ("deployment", {"source": source, "routes": [{"workflow": "a"}]} | keys),
        ("workflow", {"states": {"a": {}}} | keys),
        ("workflow", {"states": keys}),
        ("workflow", {"states": {"a": keys}}),
        ("pii", keys),
        ("helm", _merged(_helm_defaults(), keys)),
    ]


def _read(text):
    return YAML(typ="safe", pure=True).load(text)


@cache
def _helm_defaults():
    return _read((ROOT / "helm/values.yaml").read_text())


def _merged(below, above):
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _merged(below.get(key), value) for key, value in above.items()}


@cache
def _validator(kind):
    if kind == "helm":
        return Draft202012Validator(json.loads((ROOT / "helm/values.schema.json").read_text()))
    return Draft202012Validator(
        PolicyFile.model_json_schema() if kind == "pii" else json_schema(kind)
    )


_PARSERS = {
    "yaml": _yaml,
    "js": _javascript,
    "json": lambda block: json.loads(block.text),
    "toml": lambda block: tomllib.loads(block.text),
    "python": lambda block: ast.parse(block.text),
}
