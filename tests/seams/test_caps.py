"""A spend cap inside a fan-out. Each call of the scripted model costs a cent."""

import pytest

from tests.approvals.support import ANN, hook_channel
from tests.seams.support import (
    PAYING,
    completions,
    each_kind_and_backend,
    fanning_out,
    open_decisions,
    told,
    watching,
)
from tests.support.files import allow, billing, config, flow, store
from tests.support.marks import on_sqlite

PRICED = {"price": {"input": 0, "output": 1000}, "max_output_tokens": 10}


@pytest.fixture
def capped(api, models, outside):
    """Publishes `files` under `spend`, and returns the model's script."""

    def publish(files, spend, **keys):
        script = models.script("openai", ["Done."] * 50)
        keys |= {"channels": {"ops": hook_channel(api, outside)}, "operators": [ANN]}
        api.publish(files | config(models={"default": script.model | PRICED}, spend=spend, **keys))
        return script

    return publish


def answer(api, decision, choice):
    response = api.post(f"/decisions/{decision['id']}", choice=choice)
    assert response.status_code == 200, response.text


def statuses(api, id):
    return sorted(each["status"] for each in api.list("/decisions", session=id))


@each_kind_and_backend
def test_a_fan_out_passes_its_cap_only_by_what_people_grant(api, capped, kind):
    script = capped(fanning_out(kind, 3), {"flow": {"session": 0.01}})
    id = api.start(key="k")
    asked = open_decisions(api, id, 2)
    assert len(script.asked) == 1

    # Two answers about one cap raise it once, so the last member has to ask again.
    for decision in asked:
        answer(api, decision, "continue")
    [last] = open_decisions(api, id, 1)
    assert (len(script.asked), api.get(f"/sessions/{id}")["usage"]["cost"]) == (2, 0.02)

    api.post(f"/sessions/{id}/cancel")
    assert api.post(f"/decisions/{last['id']}", choice="continue").status_code == 409
    api.start(key="k")
    assert (len(open_decisions(api, id, 3)), len(script.asked)) == (3, 2)


@each_kind_and_backend
def test_one_stop_ends_the_turn_whose_cap_it_is(api, capped, outside, kind):
    # The script has more agents waiting for a slot, and none of them is to ask again.
    width, keys = (12, {"scripts": {"flow": {"concurrency": 3}}}) if kind == "script" else (4, {})
    files = fanning_out(kind, width) | watching("flow", "completed", "failed")
    script = capped(files, {"flow": {"session": 0.01}}, **keys)
    id = api.start()
    first, *_ = open_decisions(api, id, 3)
    links = [each["link"] for each in told(outside, "decision.requested", 3)]

    answer(api, first, "stop")

    session = api.rested(id)
    assert (session["status"], (session["error"] or {}).get("code")) == ("failed", "spend-cap")
    assert statuses(api, id) == ["cancelled", "cancelled", "decided"]
    assert {api.http.post(link, data={"choice": "continue"}).status_code for link in links} == {409}
    assert (completions(api, 1), len(script.asked)) == ([(id, "failed")], 1)


@on_sqlite
@pytest.mark.parametrize(
    ("owner", "status", "paid"), [("flow", "completed", 1), ("top", "failed", 0)]
)
def test_a_stop_goes_up_as_far_as_the_cap_and_no_further(api, capped, outside, owner, status, paid):
    got = "await tools.archmax_workflow_flow({ input: 'Go' }).catch((error) => error.message)"
    tools = allow("archmax_workflow_flow", *PAYING["tools"]["allow"])
    top = flow({"call": {"run": store(f"{{ got: {got} }}") + PAYING["run"], **tools}}, "top")
    capped(top | fanning_out("pipeline", 3), {owner: {"day": 0.01}}, connections=billing(outside))
    id = api.start("top")

    answer(api, open_decisions(api, id, 2)[0], "stop")

    session = api.rested(id)
    assert (session["status"], api.finished(f"{id}~1")["status"]) == (status, "failed")
    assert "spend-cap" in (session["variables"].get("got") or session["error"]["code"])
    assert [each.path for each in outside.writes].count("/pay") == paid
