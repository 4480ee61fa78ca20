"""One workflow's end starts another."""

import json
import signal

from tests.support.files import ENDINGS, allow, flow, review, source, store
from tests.support.marks import on_sqlite
from tests.support.waiting import until

REPORT = flow(
    {
        "a": {
            "run": "if (variables.fail) throw Error('Broken.');" + store("{ total: 7, secret: 1 }"),
            "triggers": {"manual": {"returns": ["total"]}},
        }
    }
)
READ = store("{ subject: await tools.sessions__read_subject() }")
NEXT = flow({"a": {"run": READ, **allow("sessions__read_subject")}}, "next")


def after(route=None, workflow="flow", **keys):
    return source(
        {"workflow": "next"} | (route or {}), type="completion", workflow=workflow, **keys
    )


def followers(api, count):
    until(lambda: len(api.list("/sessions", workflow="next", status="completed")) >= count)
    return api.list("/sessions", workflow="next")


def test_each_turn_starts_one_session_with_its_returns_and_its_subject(api):
    api.publish(REPORT | NEXT | after({"inputs": {"total": "returns.total", "of": "key"}}))

    id = api.run(key="k")["id"]
    api.run(variables={"fail": True})
    api.say(id, trigger="manual")

    first, _ = followers(api, 2)
    variables = first["variables"]
    assert (variables["total"], variables["of"], variables["triggers"][-1]["session"]) == (
        7,
        "k",
        id,
    )
    assert json.loads(variables["subject"])["variables"]["secret"] == 1
    assert [each["event"] for each in api.list("/deliveries")] == ["completed"] * 2


@on_sqlite
def test_failed_also_matches_rejected_and_cancelled_must_be_asked_for(api):
    files = REPORT | NEXT | flow({"ask": review(), **ENDINGS}, "slow")
    files |= after({"inputs": {"why": "error.code"}}, status=["failed"])
    api.publish(
        files | after({"inputs": {"why": "status"}}, "slow", status="cancelled", name="other")
    )

    api.run()
    api.run(variables={"fail": True})
    api.post(f"/sessions/{api.run('slow')['id']}/cancel")

    assert {each["variables"]["why"] for each in followers(api, 2)} == {"state-failed", "cancelled"}


@on_sqlite
def test_a_loop_is_cut_where_it_can_be_seen(api):
    api.publish(REPORT | after({"workflow": "flow"}))

    api.run()

    [cut] = until(lambda: api.list("/deliveries", outcome="rejected"))
    assert ("more than 10 completions" in cut["note"], len(api.list("/sessions"))) == (True, 11)


def test_a_completion_outlives_a_kill_and_reaches_a_deployment_published_during_the_turn(
    up, backend
):
    slow = flow({"ask": review(), **ENDINGS}) | NEXT
    api = up(slow, **backend, HOOKLINE_LEASE="1s")
    ids = [api.run()["id"] for _ in range(10)]
    (api.folder / "deployments").mkdir()
    [(path, text)] = after().items()
    (api.folder / path).write_text(text)
    api.publish(slow | after())

    for decision in api.list("/decisions"):
        api.post(f"/decisions/{decision['id']}", choice="paid")
    api.server.stop(signal.SIGKILL)
    api.server.start()

    subjects = [each["variables"]["triggers"][0]["session"] for each in followers(api, 10)]
    assert sorted(subjects) == sorted(ids)


@on_sqlite
def test_an_unknown_workflow_is_not_published(api):
    assert "Did you mean 'flow'?" in api.try_publish(REPORT | NEXT | after(workflow="flwo")).text
