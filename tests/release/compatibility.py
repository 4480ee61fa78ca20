"""Whether a change to a JSON Schema can break what was written against the old one."""

import operator

_BOUNDS = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), operator.le),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), operator.ge),
    **dict.fromkeys(("pattern", "format"), operator.eq),
}
"""Each with what must hold between the new value and the old."""


class Comparison:
    """`old` and `new` are the documents in which references are looked up."""

    def __init__(self, old, new):
        self._documents = old, new
        self._open = set()

    def of_given(self, old, new, at):
        """For what users give: all that was accepted still is, and means the same."""
        if "default" in _mapping(old) and old["default"] != _mapping(new).get("default"):
            yield f"{at}: the default is no longer {old['default']!r}"
        for was, candidates in self._pairs(old, new, covering=0):
            yield from _fewest(self._given(was, now, at) for now in candidates)

    def of_answer(self, old, new, at):
        """For what users read: each key is still there with its type. A set of words may grow."""
        for now, candidates in self._pairs(old, new, covering=1):
            yield from _fewest(self._answer(was, now, at) for was in candidates)

    def _pairs(self, old, new, covering):
        """Each option of one side, with those of the other. A recursive pair is met once."""
        if (pair := (id(old), id(new))) in self._open:
            return
        self._open.add(pair)
        sides = [
            [*_options(schema, document)]
            for schema, document in zip((old, new), self._documents, strict=True)
        ]
        for option in sides[covering]:
            others = sides[1 - covering]
            alike = [other for other in others if _tags(other) == _tags(option)]
            yield option, alike or others
        self._open.remove(pair)

    def _given(self, old, new, at):
        if not _holds(new, old):
            yield f"{at}: no longer takes {old.get('type', 'any value')}"
            return
        if "enum" in new and (
            lost := [v for v in old.get("enum", ["any"]) if v not in new["enum"]]
        ):
            yield f"{at}: no longer takes {lost[0]!r}"
        for key, is_no_tighter in _BOUNDS.items():
            if key in new and not (key in old and is_no_tighter(new[key], old[key])):
                yield f"{at}: {key} is now {new[key]!r}"
        for key in sorted({*new.get("required", ())} - {*old.get("required", ())}):
            yield f"{at}.{key}: is now required"
        if new.get("additionalProperties") is False is not old.get("additionalProperties"):
            yield f"{at}: no longer takes further keys"
        yield from self._within(old, new, at, self.of_given)

    def _answer(self, old, new, at):
        if not _holds(old, new):
            yield f"{at}: may now be {new.get('type', 'any value')}"
            return
        for key in old.get("required", ()):
            if key in new.get("properties", ()) and key not in new.get("required", ()):
                yield f"{at}.{key}: may now be absent"
        yield from self._within(old, new, at, self.of_answer)

    def _within(self, old, new, at, compare):
        before, after = _parts(old), _parts(new)
        for step in before:
            if step in after:
                yield from compare(before[step], after[step], at + step)
            elif step not in ("[]", ".*", ".<key>"):
                yield f"{at}{step}: is gone"
        for step in after.keys() - before.keys() & {"[]", ".<key>"}:
            yield from compare({}, after[step], at + step)
        if ".*" in after.keys() - before.keys() and old.get("additionalProperties", True):
            yield from compare({}, after[".*"], f"{at}.*")


def _mapping(schema):
    return schema if isinstance(schema, dict) else {}


def _options(schema, document):
    """With no reference, union or list of types left at the top of each."""
    schema = _mapping(schema)
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from _options(target, document)
    elif union := schema.get("anyOf") or schema.get("oneOf"):
        for member in union:
            yield from _options(member, document)
    elif isinstance(schema.get("type"), list):
        yield from (schema | {"type": each} for each in schema["type"])
    else:
        yield schema | ({"enum": [schema["const"]]} if "const" in schema else {})


def _tags(option):
    """What tells the members of a union apart, so that a break is laid at the right one."""
    return option.get("type"), option.get("title")


def _holds(outer, inner):
    types = outer.get("type"), inner.get("type")
    return types[0] in (None, types[1]) or types == ("number", "integer")


def _parts(schema):
    """The schemas inside, by the step that leads to each."""
    parts = {f".{key}": each for key, each in schema.get("properties", {}).items()}
    parts |= {f"[{place}]": each for place, each in enumerate(schema.get("prefixItems", ()))}
    steps = {"[]": "items", ".*": "additionalProperties", ".<key>": "propertyNames"}
    return parts | {step: schema[key] for step, key in steps.items() if _mapping(schema.get(key))}


def _fewest(attempts):
    return min(map(list, attempts), key=len)


def breaks_in_schema(old, new, name):
    return list(Comparison(old, new).of_given(old, new, name))


def breaks_in_openapi(old, new):
    comparison, found = Comparison(old, new), []
    for path, operations in old["paths"].items():
        for method, was in operations.items():
            at = f"{method.upper()} {path}"
            if not (now := new["paths"].get(path, {}).get(method)):
                found.append(f"{at}: is gone")
                continue
            found += comparison.of_given(_request(was), _request(now), f"{at} ")
            answers = _answers(now)
            for kind, schema in _answers(was).items():
                if kind in answers:
                    found += comparison.of_answer(schema, answers[kind], f"{at} {kind} ")
                else:
                    found.append(f"{at}: no longer answers {kind}")
    return found


def _request(operation):
    """Its parameters, its body and who may make it, as one schema."""
    given = {each["name"]: each for each in operation.get("parameters", ())}
    if body := operation.get("requestBody"):
        given["body"] = body | body["content"]["application/json"]
    roles = operation["description"].rpartition("Roles: ")[2].rstrip(".").split(", ")
    return {
        "properties": {name: each["schema"] for name, each in given.items()}
        | {"<role>": {"enum": roles}},
        "required": [name for name, each in given.items() if each.get("required")],
    }


def _answers(operation):
    return {
        f"{status} {kind}": content.get("schema", {})
        for status, answer in operation["responses"].items()
        if status.startswith("2")
        for kind, content in answer.get("content", {"": {}}).items()
    }
