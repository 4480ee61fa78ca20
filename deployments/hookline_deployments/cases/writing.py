"""A real session as the file of a case."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from ruamel.yaml import YAML

from hookline.core import clock
from hookline.core.actions import Exchange
from hookline.core.errors import Conflict, TooLarge
from hookline.core.snapshots import AT_REST, Status
from hookline.core.stories import Answered, Arrived, Input, Story
from hookline.core.texts import excerpt
from hookline.core.values import parse_json, to_json
from hookline.definitions.governance import tool_names
from hookline.definitions.reading import documents
from hookline.definitions.reading.problems import Report
from hookline.definitions.workflow import MANUAL
from hookline.services.pii.policy import Policy
from hookline.services.pii.scanning import Scan
from hookline.services.pii.tokens import Personal
from hookline_deployments.cases.conversations import TIMEOUT
from hookline_deployments.cases.heading import MAX_TITLE
from hookline_deployments.cases.patterns import literally, timeless

_MASKED = "Personal values are replaced by stand-ins, as the PII policy finds them."
# Much else in a call is a model's wording, which no second run repeats.
_ADDRESS = ("method", "url")


def write_case(story: Story, outside_tools: list[str], policy: Policy | None) -> str:
    """No call of `outside_tools` really runs in it."""
    if story.status not in AT_REST:
        raise Conflict(f"session {story.session} is {story.status}. Wait until it rests.")
    story, left_out = _masked(story, policy)
    tools = dict.fromkeys([*(call.tool for call in story.calls), *outside_tools])
    case = {
        "title": excerpt(f"A session of {story.workflow}", MAX_TITLE),
        "description": f"Made from {story.session}, which ended up {story.status}.",
        "clock": clock.brief_rfc3339(story.began // 1000 * 1000),
        "workspace": {
            path: content.decode()
            for each in story.inputs
            if isinstance(each, Arrived)
            for path, content in each.files.items()
        },
        "mocks": [
            *(_mock(call, story.calls) for call in story.calls),
            *({"tool": tool, "forbidden": True} for tool in tools),
        ],
        "steps": [*map(_action, story.inputs), *_assertions(story)],
    }
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output = False, False  # type: ignore[assignment]
    yaml.width = 100
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(parse_json(to_json({k: v for k, v in case.items() if v}), wrapping=10), text)
    notes = [_MASKED] if policy else []
    notes += (f"{to_json(path)} is left out, since it is not text." for path in left_out)
    written = "".join(f"# {note}\n" for note in notes) + text.getvalue()
    if documents.read_document(written.encode(), report := Report("")) is None:
        raise TooLarge(f"this session is too large for a case: {report.problems[0].message}")
    return written


def _masked(story: Story, policy: Policy | None) -> tuple[Story, list[str]]:
    """With the paths of the files that are not text, which can be neither masked nor written."""
    arrivals = [each for each in story.inputs if isinstance(each, Arrived)]
    texts = [{p: _as_text(content) for p, content in each.files.items()} for each in arrivals]
    left_out = [path for files in texts for path, text in files.items() if text is None]
    holders = [
        *((each, name) for each in arrivals for name in ("text", "variables", "payload", "args")),
        *((each, "votes") for each in story.inputs if isinstance(each, Answered)),
        *((call, name) for call in story.calls for name in ("arguments", "result")),
        *((story, name) for name in ("returns", "output", "variables")),
    ]
    values = [getattr(holder, name) for holder, name in holders]
    if policy:
        scan = Scan(policy, [values, texts], ())
        values, texts = scan.replaced(_stand_ins(list(scan.found)), ())
    for (holder, name), value in zip(holders, values, strict=True):
        setattr(holder, name, value)
    for arrival, files in zip(arrivals, texts, strict=True):
        arrival.files = {path: text.encode() for path, text in files.items() if text is not None}
    return story, left_out


def _as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _stand_ins(found: list[Personal]) -> dict[Personal, str]:
    """Not tokens, which a policy would try to restore. An address still passes for one."""
    counts, stand_ins = Counter[str](), {}
    plain = {personal.value: personal for personal in found}
    encoded = {each: plain[text] for each in found if (text := unquote(each.value)) in plain}
    for personal in (each for each in found if encoded.get(each, each).value == each.value):
        counts[personal.word] += 1
        domain = "@example.com" if re.fullmatch(r"\S+@\S+", personal.value) else ""
        stand_ins[personal] = f"PII_{personal.word}_{counts[personal.word]}{domain}"
    # A script that put a value into a URL will put its stand-in there in the same way.
    return {each: quote(stand_ins[its], safe="") for each, its in encoded.items()} | stand_ins


def _mark(call: Exchange) -> dict[str, Any]:
    """The arguments by which a later run's call is known for this one."""
    if call.tool in tool_names.TAKES_URL:
        return {key: call.arguments[key] for key in _ADDRESS if key in call.arguments}
    return {key: value for key, value in call.arguments.items() if _is_steady(value)}


def _is_steady(value: Any) -> bool:
    return not isinstance(value, dict | list) and _is_fixed(value) and " " not in str(value)


def _mock(call: Exchange, calls: list[Exchange]) -> dict[str, Any]:
    mock: dict[str, Any] = {"tool": call.tool}
    mock |= {"whenInput": literally(mark)} if (mark := _mark(call)) else {}
    alike = [each for each in calls if each.tool == call.tool and _mark(each) == mark]
    # A model may read once more than it did. A write that is made twice is to fail.
    mock |= {"times": 1} if call.writes or call is not alike[-1] else {}
    if call.has_failed:
        return mock | {"error": call.result or "it failed"}
    try:
        value = msgspec.json.decode(call.result)
    except (msgspec.DecodeError, RecursionError):
        value = None
    is_exact = isinstance(value, dict | list) and to_json(value) == call.result
    return mock | {"result": value if is_exact else call.result}


def _action(input: Input) -> dict[str, Any]:
    if isinstance(input, Answered):
        vote = input.votes[-1]
        return {"decide": _given(to=input.choice, by=vote["by"], comment=vote["comment"])}
    if not isinstance(input, Arrived):
        return {"deliver": {"trigger": TIMEOUT}}
    payload = None if input.payload == {"text": input.text} else input.payload
    common = _given(message=input.text, variables=input.variables, payload=payload)
    if input.way == "delivery":
        return {"deliver": {"trigger": input.trigger} | common}
    trigger = None if input.trigger == MANUAL else input.trigger
    send = (
        _given(trigger=trigger, on_finished="restart" if input.way == "restart" else None) | common
    )
    send |= {} if input.args is None else {"args": parse_json(input.args)}
    return {"send": send.get("message", "") if send.keys() <= {"message"} else send}


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _assertions(story: Story) -> Iterator[dict[str, Any]]:
    moves = (step["to"] for step in story.trail if step["kind"] not in ("trigger", "sub-workflow"))
    yield from ({"reachedState": state} for state in dict.fromkeys(moves))
    if story.status is Status.COMPLETED:
        yield {"succeeded": True}
    elif story.status is Status.AWAITING_INPUT:
        yield {"parked": "input"}
    elif story.error is None:
        yield {"parked": "decision"}
    elif story.status is not Status.CANCELLED:
        yield {"raised" if story.status is Status.FAILED else "rejected": story.error.code}
    is_exact = not (story.usage.input_tokens or story.usage.output_tokens)
    yield from _results(story, is_exact=is_exact)
    writes = [call for call in story.calls if call.writes]
    marks = (
        (call.tool, call.arguments if is_exact and _is_fixed(call.arguments) else _mark(call))
        for call in writes
    )
    for (tool, mark), count in Counter((tool, to_json(mark)) for tool, mark in marks).items():
        yield {"ranTool": {"name": tool, "input": literally(parse_json(mark)), "count": count}}


def _results(story: Story, *, is_exact: bool) -> Iterator[dict[str, Any]]:
    """Of what a model had a hand in, only the kind."""

    def recurs(value: Any) -> bool:
        return is_exact and _is_fixed(value) and story.session not in to_json(value)

    # Where there are digits there may be a date or a random id.
    words = {k: v for k, v in story.variables.items() if not re.search(r"\d", to_json(v))}
    if steady := {k: v for k, v in (words | (story.returns or {})).items() if recurs(v)}:
        yield {"variables": {"expect": steady}}
    if story.output is not None and recurs(story.output):
        yield {"output": literally(story.output)}
    elif isinstance(story.output, dict | list):
        yield {"output": f"/^\\{to_json(story.output)[0]}/"}


def _is_fixed(value: Any) -> bool:
    return timeless(text := to_json(value)) == text
