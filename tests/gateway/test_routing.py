import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import signed
from tests.support.files import TRIVIAL, deployment, flow
from tests.support.waiting import until

AMOUNT = {"triggers": {"manual": {"requires": [{"name": "amount", "type": "integer"}]}}}
TYPED = flow({"only": {"run": ""} | AMOUNT})
MAPPED = {"inputs": {"amount": "body.amount"}}


def routes(api, response):
    return api.get(f"/deliveries/{response.json()['delivery']}")["routes"]


def test_every_route_that_holds_fires_with_its_own_inputs(api):
    api.publish(
        TRIVIAL
        | deployment(
            {"when": "body.amount > 50", "inputs": {"size": '"large"', "twice": "body.amount * 2"}},
            {"when": "body.amount > 500"},
            {
                "inputs": {
                    "from": 'headers["x-shop"] + "/" + query.till',
                    "event": "event",
                    "id": "id",
                }
            },
        )
    )

    response = api.hook(
        "in", {"type": "sale", "amount": 60}, {"X-Shop": "north"}, key="k", params={"till": 3}
    )

    first, second = (api.rested(id) for id in response.json()["sessions"])
    assert (first["variables"]["size"], first["variables"]["twice"]) == ("large", 120)
    assert [second["variables"][name] for name in ("from", "event", "id")] == [
        "north/3",
        "sale",
        "k",
    ]
    assert second["variables"]["triggers"][-1]["body"] == {"type": "sale", "amount": 60}
    assert second["started_by"] == "deployment:in"
    assert [route["outcome"] for route in routes(api, response)] == ["fired", "filtered", "fired"]


@pytest.mark.parametrize("body", [{}, {"order": None}, {"order": {}}, [], None])
def test_a_missing_field_makes_when_false_and_the_record_says_so(api, body):
    api.publish(TRIVIAL | deployment({"when": "body.order.total > 5"}))

    response = api.hook("in", body)

    assert (response.status_code, response.json()["sessions"], response.json()["rejected"]) == (
        200,
        [],
        [],
    )
    [route] = routes(api, response)
    assert route["outcome"] == "filtered"
    assert "body.order" in route["reason"] and "is missing" in route["reason"]


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        (MAPPED, {}, "input amount: body.amount is missing"),
        (MAPPED, {"amount": "5"}, 'amount must be of type integer, but is "5"'),
        (
            MAPPED | {"key": "body.order"},
            {"amount": 5, "order": [1]},
            "a key must be text or a number",
        ),
        (
            MAPPED | {"key": "body.order"},
            {"amount": 5, "order": "x" * 5000},
            "at most 500 characters",
        ),
        (
            MAPPED | {"message": '"n" + body.amount'},
            {"amount": 5},
            "message: No matching overloads",
        ),
        (MAPPED | {"when": "body.amount"}, {"amount": 5}, "when: expected true or false"),
        ({"inputs": {"amount": "body.amount / 0.0"}}, {"amount": 1.5}, "out of range"),
    ],
)
def test_an_own_sender_is_told_why_it_was_rejected_and_the_delivery_is_kept(
    api, route, body, cause
):
    api.publish(TYPED | deployment(route))

    response = api.hook("in", body)

    assert (response.status_code, response.headers["content-type"]) == (
        422,
        "application/problem+json",
    )
    assert cause in response.json()["detail"]
    [delivery] = api.list("/deliveries", outcome="rejected")
    assert cause in delivery["routes"][0]["reason"]
    assert api.list("/sessions") == []


def test_a_provider_is_answered_200_when_rejected(api):
    api.publish(TYPED | deployment(MAPPED, sender="github"))
    headers = {"x-hub-signature-256": "sha256=" + signed(b"{}")["x-signature"]}

    response = api.hook("in", b"{}", headers)

    assert response.status_code == 200
    assert response.json()["rejected"] == [
        {"workflow": "flow", "reason": "input amount: body.amount is missing"}
    ]


def test_one_rejected_route_does_not_stop_another(api):
    api.publish(
        TYPED | flow({"only": {"run": ""}}, "other") | deployment(MAPPED, {"workflow": "other"})
    )

    answer = api.hook("in", {}).json()

    assert [rejection["workflow"] for rejection in answer["rejected"]] == ["flow"]
    assert api.rested(answer["sessions"][0])["workflow"] == "other"


def test_fifty_concurrent_copies_start_one_session_and_get_one_answer(api):
    api.publish(TRIVIAL | deployment())

    with ThreadPoolExecutor(50) as pool:
        responses = list(pool.map(lambda _: api.hook("in", {"n": 1}, key="once"), range(50)))

    assert {(response.status_code, response.text) for response in responses} == {
        (200, responses[0].text)
    }
    # A gateway that writes to Kafka asks no database, and so cannot tell a repeat.
    marked = sum("idempotent-replayed" in response.headers for response in responses)
    assert marked == (0 if api.lags else 49)
    [session] = api.list("/sessions")
    assert (api.rested(session["id"])["turn"], len(api.list("/deliveries"))) == (1, 1)


def test_a_redelivery_after_a_publish_starts_nothing(api):
    api.publish(TRIVIAL | deployment())
    first = api.hook("in", {"n": 1}, key="once").json()
    api.publish(TRIVIAL | deployment({"key": "body.n"}, {}))

    again = api.hook("in", {"n": 1}, key="once").json()
    # This follows the repeat to its keyed session, and so is admitted after it.
    later = api.hook("in", {"n": 1}, key="later").json()["sessions"]

    assert again["delivery"] == first["delivery"] if api.lags else again == first
    assert [api.finished(id)["turn"] for id in later] == [1, 1]
    assert {session["id"] for session in api.list("/sessions")} == {*first["sessions"], *later}


def test_a_delivery_that_fired_nothing_leaves_its_id_free(api):
    api.publish(TYPED | deployment(MAPPED))
    refused = [api.hook("in", {}, key="k").json() for _ in range(2)]

    session = api.fire("in", {"amount": 5}, key="k")

    assert refused[0] == refused[1]
    assert api.rested(session)["status"] == "completed"
    assert [delivery["outcome"] for delivery in api.list("/deliveries")] == ["fired", "rejected"]


def test_ids_are_scoped_to_their_deployment(api):
    api.publish(TRIVIAL | deployment() | deployment(name="other"))

    assert api.fire("in", {}, key="k") != api.fire("other", {}, key="k")


@pytest.mark.parametrize(
    ("key", "sessions"), [(None, 2), ("", 2), ("k" * 10_000, 1)], ids=["none", "empty", "10kB"]
)
def test_only_a_key_with_something_in_it_drops_repeats(api, key, sessions):
    api.publish(TRIVIAL | deployment())

    assert len({api.fire("in", {}, key=key) for _ in range(2)}) == sessions


def test_the_source_can_name_its_own_delivery_id(api):
    api.publish(TRIVIAL | deployment(id="body.order"))

    assert api.fire("in", {"order": 7}, key="a") == api.fire("in", {"order": 7}, key="b")
    assert api.hook("in", {}).json()["detail"] == "id: body.order is missing"


def test_a_replay_is_a_new_delivery_on_the_current_version(api):
    api.publish(TRIVIAL | deployment({"when": "false"}))
    original = api.hook("in", {"amount": 5}, key="k").json()["delivery"]
    version = api.publish(TYPED | deployment(MAPPED))

    replays = [api.post(f"/deliveries/{original}/replay").json()]
    until(lambda: api.list("/deliveries", outcome="fired"))
    replays.append(api.post(f"/deliveries/{replays[0]['delivery']}/replay").json())

    session = api.rested(replays[0]["sessions"][0])
    assert (session["variables"]["amount"], session["version"]) == (5, version)
    assert replays[0]["sessions"] != replays[1]["sessions"]
    assert api.get(f"/deliveries/{replays[0]['delivery']}")["replay_of"] == original


def test_a_payload_is_never_expanded_as_a_template(api):
    api.publish(TRIVIAL | deployment({"inputs": {"text": "body.text"}, "message": "body.text"}))

    id = api.fire("in", {"text": "${{session}} {{ 7 * 7 }}"})

    assert api.rested(id)["variables"]["text"] == "${{session}} {{ 7 * 7 }}"
    assert api.events(id, "user_message")[0]["text"] == "${{session}} {{ 7 * 7 }}"


def test_unknown_addresses_and_methods_get_problem_documents(api):
    api.publish(TRIVIAL | deployment())
    base = f"{api.server.url}/hooks"

    responses = [
        api.hook("nope", {}),
        api.http.post(f"{base}/nope/in"),
        api.http.get(f"{base}/{api.name}/in"),
    ]

    assert [json.loads(response.text)["status"] for response in responses] == [404, 404, 405]
