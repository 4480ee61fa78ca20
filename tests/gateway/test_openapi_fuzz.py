"""No request to the API gets a server error, or an answer that the OpenAPI document rules out.

For a long search: FUZZ_EXAMPLES=100 FUZZ_SEED=7 pytest --timeout 0 <this file>
"""

import json
import os
import random
import re
from collections import Counter
from contextlib import suppress
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.core.control import SkipTest
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.support.awkward import SCALARS, spoilt
from tests.support.furnished import furnish, sound_request
from tests.support.marks import on_sqlite

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
SEED = int(os.environ.get("FUZZ_SEED", 1))
CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
USED_UP = ("decide", "cancel_session", "control_script")


def document(api):
    return api.http.get(f"{api.server.url}/openapi.json").json()


def generated(operation, sound, chance):
    """By schemathesis, valid and not. Most ids are then made real, to get past the 404."""
    requests = []

    def keep(case):
        real = {key: value for key, value in sound["path"].items() if chance.random() < 0.9}
        request = {"path": sound["path"] | (case.path_parameters or {}) | real}
        request |= {"query": dict(case.query or {}), "header": dict(case.headers or {})}
        body = case.body if isinstance(case.body, dict | list | str | int | float) else None
        is_mixed = isinstance(body, dict) and chance.random() < 0.5
        requests.append(request | {"body": body | sound["body"] if is_mixed else body})

    limits = settings(
        max_examples=EXAMPLES or 3,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for mode in schemathesis.GenerationMode:
        with suppress(Unsatisfiable, SkipTest):  # Nothing is invalid where any text will do.
            seed(SEED)(limits(given(operation.as_strategy(mode))(keep)))()
    return requests


def awkward(operation, sound, shapes):
    """The sound request, with each awkward value in each of its places."""
    raw = operation.definition.raw
    for place, key in ((each["in"], each["name"]) for each in raw["parameters"]):
        yield from (sound | {place: sound[place] | {key: value}} for value in SCALARS)
    if operation.body:
        shape = shapes[re.search(r"schemas/(\w+)", json.dumps(raw["requestBody"]))[1]]
        bodies = [*spoilt(sound["body"])]
        for key in sorted(shape["properties"].keys() - sound["body"].keys()):
            bodies += (sound["body"] | {key: value} for value in spoilt(None))
        yield from (sound | {"body": body} for body in bodies)


def could_define(request, sound):
    """Only a definition can give the server a URL to call, so none that is made up is sent."""
    body = request["body"] if isinstance(request["body"], dict) else {}
    files, own = body.get("files"), sound["body"].get("files", {})
    changed = [p for p in files if files[p] != own.get(p)] if isinstance(files, dict) else []
    return bool(re.search(r"hookline\.y|deployments/", json.dumps([changed, body.get("edits")])))


def send(api, operation, request):
    def written(value):
        text = value if isinstance(value, str) else json.dumps(value)
        return quote(text, safe="", errors="surrogatepass")

    # The client would resolve a dot segment, and so ask for another operation.
    parts = {key: written(value).replace(".", "%2E") for key, value in request["path"].items()}
    query = "&".join(
        f"{written(key)}={written(each)}"
        for key, value in request["query"].items()
        for each in (value if isinstance(value, list) else [value])
    )
    # A valid wait could last for minutes.
    query = re.sub(r"\bwait=\d{1,3}(\.\d*)?(?=&|$)", "wait=0.01", query)
    headers = {
        key: re.sub(rb"[\0-\x1f\x7f]", b"", str(value).encode(errors="surrogatepass")).strip()
        for key, value in request["header"].items()
        if key.lower() in ("idempotency-key", "last-event-id")
    }
    return api.http.request(
        operation.method,
        f"{api.server.url}{operation.path.format(**parts)}?{query}",
        headers=headers | {"authorization": f"Bearer {api.key}"},
        content=json.dumps(request["body"]) if operation.body else None,
    )


def fault_in(case, response):
    if response.status_code >= 500:
        return response.text
    try:
        case.validate_response(response, checks=CHECKS)
    except FailureGroup as group:
        return "; ".join(f"{each.title}: {each.message[:400]}" for each in group.exceptions)
    return None


@on_sqlite
def test_the_document_describes_each_operation_and_declares_its_path_parameters(api):
    served = document(api)

    assert [name for name in served["components"]["schemas"] if not name.isalpha()] == []
    for path, methods in served["paths"].items():
        for operation in methods.values():
            declared = [each["name"] for each in operation["parameters"] if each["in"] == "path"]
            assert sorted(declared) == sorted(re.findall(r"{(\w+)}", path)), path
            assert not operation["description"].startswith("Roles:"), path


# PostgreSQL refuses more than SQLite does.
@pytest.mark.parametrize("api", ["sqlite", "postgres"] if EXAMPLES else ["postgres"], indirect=True)
def test_every_operation_answers_as_the_document_says(api, models, outside):
    files, served, chance = furnish(api, models, outside), document(api), random.Random(SEED)
    faults, statuses = {}, Counter()

    for found in schemathesis.openapi.from_dict(served).get_all_operations():
        operation = found.ok()
        name = operation.definition.raw["operationId"]
        sound = sound_request(api, files, name, operation.path)
        first = send(api, operation, sound)
        # An evaluation may finish before its cancel comes.
        assert first.is_success or name == "cancel_evaluation", (operation.label, first.text)
        case = operation.Case(path_parameters=sound["path"])
        requests = [*awkward(operation, sound, served["components"]["schemas"])]
        if not EXAMPLES:
            requests = chance.sample(requests, 8)
        if EXAMPLES or chance.random() < 0.1:
            requests += generated(operation, sound, chance)
        for request in [sound, *(each for each in requests if not could_define(each, sound))]:
            response = first if request is sound else send(api, operation, request)
            statuses[response.status_code] += 1
            if fault := fault_in(case, response):
                faults.setdefault((operation.label, fault[:60]), f"{fault} for {request!a:.600}")
            if EXAMPLES and name in USED_UP and response.is_success:
                # In place, since most requests share these parts with the sound one.
                fresh = sound_request(api, files, name, operation.path)
                sound["path"].update(fresh["path"])
        if name == "set_admission":
            send(api, operation, sound)
        if name in ("publish", "restore_version", "publish_draft"):
            api.publish(files)
        for each in api.list("/evaluations") if "evaluations" in operation.path else ():
            api.post(f"/evaluations/{each['id']}/cancel")

    print(f"{statuses.total()} requests: {dict(statuses)}")
    assert not faults, "\n".join(f"{label}: {fault}" for (label, _), fault in faults.items())
    assert "Traceback" not in api.server.output
