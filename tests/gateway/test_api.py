import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.support.files import ENDINGS, TRIVIAL, deployment, flow, review, store
from tests.support.marks import on_sqlite

TYPED = flow(
    {"only": {"run": "", "triggers": {"manual": {"requires": [{"name": "n", "type": "integer"}]}}}}
)
INSTANT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


def test_a_session_has_the_documented_shape(api):
    states = {
        "only": {
            "run": store("{ total: variables.n + 1 }"),
            "triggers": {"manual": {"returns": ["total"]}},
        }
    }
    version = api.publish(flow(states))

    session = api.run(variables={"n": 1}, key="k")

    assert re.fullmatch(INSTANT, session.pop("created_at")) and re.fullmatch(
        INSTANT, session.pop("updated_at")
    )
    assert session == {
        "id": session["id"],
        "workflow": "flow",
        "version": version,
        "key": "k",
        "parent": None,
        "started_by": "admin",
        "turn": 1,
        "status": "completed",
        "state": "only",
        "attributes": {},
        "variables": {
            "n": 1,
            "total": 2,
            "trigger": "manual",
            "triggers": [{"text": None}],
            "session": session["id"],
        },
        "returns": {"total": 2},
        "reply": "",
        "output": None,
        "error": None,
        "usage": {"input_tokens": 0, "output_tokens": 0, "cost": 0},
    }


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 422, "n is missing"),
        (b'{"variables": {"n": "1"}}', 422, "n must be of type integer"),
        (b'{"variables": {"n": 1, "Bad Name": 1}}', 422, "'Bad Name' is not a variable name"),
        (
            b'{"variables": {"n": 1, "last_decision": {}}}',
            422,
            "sets the variable 'last_decision' itself",
        ),
        (b'{"variables": {"n": 1}, "trigger": "manaul"}', 422, "Did you mean 'manual'?"),
        (b'{"variables": {"n": 1}, "key": " "}', 422, "a key must be text or a number"),
        (b'{"varables": {}}', 422, "varables"),
        (b"[1]", 422, "body"),
        (b"null", 422, "body"),
        (b'{"variables": ', 400, "malformed"),
        (b'{"variables": {"n": 1e999}}', 400, "out of range"),
        (b"\xff", 400, "not UTF-8"),
    ],
)
def test_a_bad_start_is_refused_with_its_cause(api, body, status, cause):
    api.publish(TYPED)

    response = api.request("POST", "/workflows/flow/sessions", content=body)

    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert cause in response.json()["detail"]
    assert api.list("/sessions") == []


def test_unsafe_text_in_a_start_is_stored_safely(api):
    api.publish(TRIVIAL)
    body = rb'{"variables": {"a": "\u0000\ud800"}, "key": "\u0000k", "message": "\udfff"}'

    session = api.rested(api.request("POST", "/workflows/flow/sessions", content=body).json()["id"])

    assert (session["variables"]["a"], session["key"]) == ("\ufffd\ufffd", "\ufffdk")


@pytest.mark.parametrize(
    "path",
    [
        "/sessions?key=%00",
        "/sessions/%00",
        "/sessions?cursor=x",
        "/sessions?limit=1001",
        "/sessions?status=odd",
        "/sessions/x?wait=nan",
        "/sessions/x?turn=99999999999",
        "/decisions?session=%ed%a0%80&cursor=" + "9" * 30 + ".a",
    ],
)
def test_a_bad_query_is_a_4xx(api, path):
    api.publish(TRIVIAL)

    assert api.request("GET", path).status_code in (400, 422)


def test_an_idempotency_key_starts_one_session(api):
    api.publish(TRIVIAL)

    with ThreadPoolExecutor(10) as pool:
        ids = set(pool.map(lambda _: api.start(headers={"idempotency-key": "k"}), range(10)))

    assert [session["id"] for session in api.list("/sessions")] == list(ids)
    assert api.list("/deliveries") == []


def test_a_disabled_workflow_opens_no_turn_but_its_parked_sessions_go_on(api):
    states = {"ask": review(), **ENDINGS}
    api.publish(flow(states))
    id = api.run()["id"]
    api.publish(flow(states, disabled=True) | deployment())

    assert api.post("/workflows/flow/sessions").status_code == 409
    assert api.hook("in", {}).json()["detail"] == "flow: the workflow flow is disabled"
    assert api.decide(id, "paid")["status"] == "completed"
    assert api.post(f"/sessions/{id}/messages", message="More.").status_code == 409


def test_lists_are_newest_first_filtered_and_paged(api):
    api.publish(TRIVIAL | flow({"ask": review(), **ENDINGS}, "other"))
    ids = [api.run(key=f"k{n}")["id"] for n in range(5)]
    parked = api.run("other")["id"]

    def listed(**query):
        page = api.get("/sessions", **query)
        return [session["id"] for session in page["items"]], page["next"]

    first, cursor = listed(workflow="flow", limit=3)
    assert (first, listed(workflow="flow", limit=3, cursor=cursor)) == (
        ids[:1:-1],
        (ids[1::-1], None),
    )
    assert listed(status="awaiting_decision") == ([parked], None)
    assert listed(key="k2") == ([ids[2]], None)
    assert listed(parent=parked) == ([], None)


def test_an_earlier_turn_can_be_read(api):
    count = store("{ count: (variables.count ?? 0) + 1 }")
    api.publish(flow({"only": {"run": count, "triggers": {"manual": {"returns": ["count"]}}}}))
    id = [api.run(key="k") for _ in range(3)][-1]["id"]

    assert [api.get(f"/sessions/{id}", turn=n)["returns"]["count"] for n in (1, 2, 3)] == [1, 2, 3]
    assert api.request("GET", f"/sessions/{id}?turn=4").status_code == 404


def test_waiting_until_finished_gives_up_with_the_session_as_it_is(api):
    api.publish(flow({"ask": review(), **ENDINGS}))
    id = api.run()["id"]

    assert api.get(f"/sessions/{id}", wait=0.05, until="finished")["status"] == "awaiting_decision"


def test_events_are_paged_and_streamed_from_where_the_reader_left_off(api):
    api.publish(flow({"ask": review(), **ENDINGS}))
    id = api.run()["id"]
    page = api.get(f"/sessions/{id}/events", limit=1)
    assert ([event["type"] for event in page["items"]], page["next"]) == (["triggered"], "1")

    headers = {
        "authorization": "Bearer test-api-key",
        "accept": "text/event-stream",
        "last-event-id": "1",
    }
    streamed = []
    with api.http.stream(
        "GET", f"{api.server.url}/api/v1/{api.name}/sessions/{id}/events", headers=headers
    ) as stream:
        for line in stream.iter_lines():
            if line.startswith("data: "):
                streamed.append(json.loads(line[6:]))
                if streamed[-1]["type"] == "decision_opened":
                    api.decide(id, "paid")

    assert stream.headers["x-accel-buffering"] == "no"
    assert streamed == api.events(id)[1:]
    assert streamed[-1]["type"] == "finished"


def test_the_server_says_that_it_is_alive_and_ready(api):
    assert [
        api.http.get(api.server.url + path).status_code for path in ("/healthz", "/readyz")
    ] == [200, 200]


@on_sqlite
def test_a_length_may_have_any_number_of_leading_zeros(api):
    api.publish(TRIVIAL)
    head = f"POST /api/v1/{api.name}/workflows/flow/sessions HTTP/1.1\r\n"
    head += f"Authorization: Bearer {api.key}\r\nContent-Length: {2:05000}\r\n\r\n"

    with socket.create_connection(("127.0.0.1", urlsplit(api.server.url).port), 30) as connection:
        connection.sendall(head.encode() + b"{}")
        assert connection.recv(100).startswith(b"HTTP/1.1 201")
