"""`{var: name}`: a plain value that differs between environments."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from hookline.definitions.reading.problems import KeyPath, Report, suggest


def _find(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Each `{var: name}` under `node`, with its path."""
    if isinstance(node, dict) and len(node) == 1 and isinstance(node.get("var"), str):
        yield path, node["var"]
    elif isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _find(child, (*path, key))


def resolve_values(defaults: Any, overrides: Mapping[str, str], report: Report) -> dict[str, Any]:
    """An override is text. It is read as a number or a boolean where the default is one."""
    values = dict(defaults) if isinstance(defaults, dict) else {}
    for name, text in overrides.items():
        if name not in values:
            report.error(
                ("vars",), f"--var names {name!r}, which is not declared. {suggest(name, values)}"
            )
        elif isinstance(default := values[name], int | float):
            kind = bool if isinstance(default, bool) else int | float
            try:
                values[name] = msgspec.json.decode(text, type=kind)
            except msgspec.DecodeError:
                report.error(("vars", name), f"--var gives {text!r}, but the default is not text")
        else:
            values[name] = text
    return values


def fill_in(document: dict[str, Any], values: Mapping[str, Any] | None, report: Report) -> None:
    """`values` is None when hookline.yaml is too faulty to say which there are."""
    for path, name in list(_find(document)):
        if not path or path[0] == "vars":
            continue
        if values is None or isinstance(values.get(name), dict | list):
            report.mute(path)
            continue
        if values.get(name) is not None:
            parent: Any = document
            for step in path[:-1]:
                parent = parent[step]
            parent[path[-1]] = values[name]
            continue
        if name in values:
            report.blocker(path, f"the value {name!r} has no default. Pass --var {name}=…")
        else:
            report.error(
                path, f"hookline.yaml has no {name!r} under `vars`. {suggest(name, values)}"
            )
        report.mute(path)
