"""A page for each kind of YAML file, with a table for each mapping in it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from docs.reference.markdown import Schema, anchor, default_of, in_words, name_of, page, table
from hookline_deployments.versions.schemas import FILES

TITLES = {
    "hookline": ("hookline.yaml", "[Environments](../environments.md)"),
    "deployment": ("deployments/NAME.yaml", "[Webhooks](../webhooks.md)"),
    "workflow": ("workflows/SLUG/workflow.yaml", "[Workflows](../workflows.md)"),
    "case": ("workflows/SLUG/tests/NAME.test.yaml", "[Cases](../cases.md)"),
    "deployment-case": ("deployments/NAME/tests/NAME.test.yaml", "[Cases](../cases.md)"),
}
_SECRET = "Secret"


def file_page(kind: str) -> str:
    root = FILES[kind].model_json_schema()
    headings: dict[str, str] = {}
    _name_sections(root, "", root["$defs"], headings)
    # The senders of one type of source share a heading, and so a table.
    sections = defaultdict[str, list[Schema]](list)
    for name, heading in headings.items():
        sections[heading].append(root["$defs"][name])

    title, topic = TITLES[kind]
    blocks = [f"# {title}", f"{root['description']} See {topic}.", _keys([root], headings)]
    for heading, shapes in sections.items():
        about = shapes[0].get("description", "") if len(shapes) == 1 else ""
        blocks += f"## {heading}", about, _keys(shapes, headings)
    return page(*blocks)


def _name_sections(shape: Schema, at: str, known: Schema, headings: dict[str, str]) -> None:
    """Each definition is headed by the first path that leads to it."""
    for key, value in shape["properties"].items():
        found = list(_references(value, f"{at}.{key}".lstrip(".")))
        for name, path in found:
            if name not in headings and name != _SECRET:
                type = known[name]["properties"].get("type", {}).get("const")
                headings[name] = f"`{path}` with `type: {type}`" if type else f"`{path}`"
                _name_sections(known[name], path, known, headings)


def _references(schema: object, path: str) -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        yield name_of(schema), path
    for option in schema.get("anyOf") or schema.get("oneOf") or ():
        yield from _references(option, path)
    yield from _references(schema.get("items"), f"{path}[]")
    yield from _references(schema.get("additionalProperties"), f"{path}.NAME")


def _keys(shapes: list[Schema], headings: dict[str, str]) -> str:
    senders = [shape["properties"].get("sender", {}).get("const") for shape in shapes]
    having = defaultdict[tuple[str, ...], list[str]](list)
    for shape, sender in zip(shapes, senders, strict=True):
        for key, value in shape["properties"].items():
            if key == "sender" and sender:
                value = {"enum": sorted(senders), "description": "Who sends the requests."}
            elif key == "type" and "const" in value:
                continue
            words = in_words(value, partial(_link, headings))
            default = default_of(value, is_required=key in shape.get("required", ()))
            having[f"`{key}`", words, default, value["description"]].append(sender)
    rows = ((key, _whose(own, senders), *rest) for (key, *rest), own in having.items())
    return table(["Key", "For", "Value", "Default", "Meaning"], rows)


def _link(headings: dict[str, str], name: str) -> str:
    if name == _SECRET:
        return "[secret](../environments.md#secrets)"
    label = headings[name].partition(" with `type: ")[2].rstrip("`") or "mapping"
    return f"[{label}](#{anchor(headings[name])})"


def _whose(own: list[str], senders: list[str]) -> str:
    others = [sender for sender in senders if sender not in own]
    if not others:
        return ""
    names = ", ".join(f"`{sender}`" for sender in sorted(min(own, others, key=len)))
    return names if len(own) <= len(others) else f"all but {names}"
