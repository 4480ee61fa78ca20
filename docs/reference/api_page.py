"""The API's routes and shapes, from its OpenAPI document."""

from collections import defaultdict
from functools import partial

from docs.reference.markdown import Schema, anchor, default_of, in_words, name_of, page, table

_PREFIX = "/api/v1/{env}"
_PAGING = ("limit", "cursor")


def api_page(openapi: Schema) -> str:
    shapes = openapi["components"]["schemas"]
    linked: set[str] = set()
    link = partial(_link, shapes, linked)
    routes = defaultdict[str, list[list[str]]](list)
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            route = f"`{method.upper()} {path.removeprefix(_PREFIX)}`"
            roles = ", ".join(operation["x-least-roles"])
            purpose = operation["description"].rpartition("Roles: ")[0]
            given = [f"`{name}`" for name in _parameters(operation)]
            given += (in_words(body, link) for body in _json(operation.get("requestBody", {})))
            answers = (
                f"{status} {' or '.join(in_words(body, link) for body in _json(answer))}"
                for status, answer in operation["responses"].items()
                if status.startswith("2")
            )
            row = [route, roles, ", ".join(given), "; ".join(answers), purpose]
            routes[operation["tags"][0]].append(row)

    blocks = [
        "# Routes",
        f"All are under `{_PREFIX}`. [API](../api.md) says what they have in common, and\n"
        "[openapi.json](../../schemas/openapi.json) has every type and bound.",
        "Outside that prefix, and that document, are [`/hooks`](../webhooks.md),\n"
        "[`/decide`](../decisions.md#links), [`/channels`](../channels.md),\n"
        "[`/files`](../files.md), [`/auth`](../access.md), [`/mcp`](../mcp.md), and\n"
        "[`/healthz`, `/readyz` and `/metrics`](../monitoring.md).",
    ]
    for tag, rows in routes.items():
        head = ["Route", "Least role", "Takes", "Answers", "Purpose"]
        blocks += f"## {tag.capitalize()}", table(head, rows)
    sections: dict[str, str] = {}
    while waiting := linked - sections.keys():
        sections |= {name: _section(name, shapes[name], link) for name in waiting}
    return page(*blocks, "## Shapes", *(sections[name] for name in sorted(sections)))


def _parameters(operation: Schema) -> list[str]:
    return [
        each["name"].title() if each["in"] == "header" else each["name"]
        for each in operation.get("parameters", ())
        if each["in"] != "path" and each["name"] not in _PAGING
    ]


def _json(message: Schema) -> list[Schema]:
    body = message.get("content", {}).get("application/json", {}).get("schema")
    return [body] if body else []


def _link(shapes: Schema, linked: set[str], name: str) -> str:
    keys = shapes[name].get("properties")
    if keys is None:
        return in_words(shapes[name], partial(_link, shapes, linked))
    if keys.keys() == {"items", "next"}:
        return f"page of {_link(shapes, linked, name_of(keys['items']['items']))}"
    linked.add(name)
    return f"[{name}](#{anchor(name)})"


def _section(name: str, shape: Schema, link: partial[str]) -> str:
    # An answer has every key. What a request leaves out has a default.
    is_request = shape.get("additionalProperties") is False
    rows = (
        (
            f"`{key}`",
            in_words(value, link) + (", or null" if not is_request and _is_nullable(value) else ""),
            default_of(value, is_required=key in shape.get("required", ())) if is_request else "",
            value.get("description", ""),
        )
        for key, value in shape["properties"].items()
    )
    keys = table(["Key", "Value", "Default", "Meaning"], rows)
    return page(f"### {name}", shape.get("description", ""), keys).rstrip()


def _is_nullable(schema: Schema) -> bool:
    return {"type": "null"} in schema.get("anyOf", ())
