"""For a caller, only its own sessions exist."""

import time

import pytest

from tests.support.files import ENDINGS, TRIVIAL, advance, allow, deployment, flow, review
from tests.support.marks import on_both_databases, on_sqlite

CHILD = "archmax_workflow_child"
CALL = {"run": f"await tools.{CHILD}({{}});" + advance("ask"), "to": ["ask"], **allow(CHILD)}
FAMILY = flow({"call": CALL, "ask": review(), **ENDINGS}) | flow({"only": {"run": ""}}, "child")


def ids(records):
    return sorted(record["id"] for record in records)


@pytest.fixture
def shop(api):
    api.publish(FAMILY | deployment())
    return api.as_role("caller", "shop")


@on_both_databases
def test_a_caller_reaches_its_sessions_and_their_children_with_any_of_its_keys(api, shop):
    own, _ = shop.run()["id"], api.run()
    shop, decision = api.as_role("caller", "SHOP"), api.decision(own)

    assert ids(shop.list("/sessions")) == [own, f"{own}~1"]
    assert shop.events(f"{own}~1") and shop.list(f"/sessions/{own}/replies") == []
    assert ids(shop.list("/decisions", session=own)) == [decision["id"]]
    assert shop.get(f"/decisions/{decision['id']}")["session"] == own
    assert shop.post(f"/decisions/{decision['id']}", choice="paid").status_code == 403
    assert shop.post(f"/sessions/{own}/messages", message="Any news?").status_code == 200
    assert shop.post(f"/sessions/{own}/cancel").json()["status"] == "cancelled"


@on_both_databases
def test_anothers_session_is_answered_for_exactly_as_one_that_does_not_exist(api, shop):
    others = [api.fire("in", {}), api.as_role("caller", "rival").start()]
    decisions = [api.decision(id)["id"] for id in others]

    def answers(id):
        path = f"/sessions/{id}"
        reads = [path, f"{path}?turn=1", f"{path}/events", f"{path}/replies", f"/decisions/{id}"]
        found = [shop.request("GET", each) for each in reads]
        found += shop.post(f"{path}/messages", message="Hello"), shop.post(f"{path}/cancel")
        return [(each.status_code, each.text.replace(id, "ID")) for each in found]

    unknown = answers("ses_unknown")
    assert {status for status, _ in unknown} == {404}
    for id in (*others, f"{others[0]}~1", *decisions):
        assert answers(id) == unknown
        assert shop.list("/decisions", session=id) == shop.list("/sessions", parent=id) == []
    assert shop.list("/sessions") == shop.list("/decisions") == []


@on_sqlite
def test_a_wait_for_anothers_session_lasts_as_long_as_for_none(api, shop):
    id, began = api.run()["id"], time.monotonic()

    assert shop.request("GET", f"/sessions/{id}?wait=0.3").status_code == 404
    assert time.monotonic() - began >= 0.29


def test_no_key_leads_into_anothers_session_nor_lies_in_wait_for_one(api):
    keyed = flow({"only": {"run": "", "triggers": {"manual": {"session": "order"}}}})
    api.publish(keyed | deployment({"key": "body.order"}))
    shop, rival = api.as_role("caller", "shop"), api.as_role("caller", "rival")

    def start(who, order):
        once = {"idempotency-key": order}
        by_key = who.post("/workflows/flow/sessions", once, key=order).json()["id"]
        assert who.start(variables={"order": order}) == by_key
        return by_key

    first = [api.fire("in", {"order": "1"}), start(shop, "1"), start(rival, "1")]
    second = [start(shop, "2"), api.fire("in", {"order": "2"})]
    # The same owner, in a role whose keys are shared with deployments.
    assert start(api.as_role("operator", "shop"), "1") == first[0]

    assert len({*first, *second}) == 5
    assert start(shop, "1") == first[1]
    assert ids(shop.list("/sessions")) == sorted([first[1], second[0]])


@on_sqlite
def test_a_held_firing_and_an_alias_are_hidden_too(api):
    api.publish(TRIVIAL | deployment({"debounce": {"for": "1h", "key": "'all'"}}))
    shop = api.as_role("caller", "shop")

    for id in [api.fire("in", {}), api.fire("in", {})]:
        assert api.get(f"/sessions/{id}")["status"] == "queued"
        assert shop.request("GET", f"/sessions/{id}").status_code == 404
        assert shop.post(f"/sessions/{id}/cancel").status_code == 404
