"""Evaluations that the API starts, and the store keeps."""

import signal
import threading

from tests.cases.support import case, refunds
from tests.support.files import TRIVIAL, billing, config, flow
from tests.support.http_server import Answer
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.models import Reply
from tests.support.waiting import until

SEND, DONE = {"send": ""}, {"succeeded": True}


def start(api, **order):
    response = api.post("/evaluations", **order)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def finished(api, id):
    return until(lambda: (found := api.get(f"/evaluations/{id}"))["finished_at"] and found)


def hanging(models, gate):
    script = models.script("openai", [Reply(gate=gate)])
    files = TRIVIAL | flow({"only": {}}, "slow", instructions="Help.")
    files |= config(models={"default": script.model})
    return script, files | case(SEND, DONE) | case(SEND, DONE, slug="slow")


@on_both_databases
def test_a_run_is_stored_with_its_results_and_leaves_no_session(api):
    files = TRIVIAL | case(SEND, DONE, name="a") | case(SEND, {"parked": True}, name="b")
    version = api.publish(files | case(SEND, name="c", skip="Later."))

    run = finished(api, start(api, repeat=2))

    counts = [run[key] for key in ("status", "version", "total", "passed", "failed", "skipped")]
    assert counts == ["failed", version, 3, 1, 1, 1]
    assert [(each["name"], len(each["attempts"])) for each in run.pop("cases")] == [
        ("flow/a", 2),
        ("flow/b", 2),
        ("flow/c", 0),
    ]
    assert (api.list("/evaluations"), api.list("/sessions")) == ([run], [])
    assert api.list("/audit", action="evaluated")[0]["subject"] == run["id"]
    assert api.post(f"/evaluations/{run['id']}/cancel").status_code == 409
    assert api.post("/evaluations", match=["nothing"]).status_code == 404
    assert api.post("/evaluations", repeat=101).status_code == 422


@on_sqlite
def test_a_server_makes_no_unmocked_write_unless_it_is_asked_to(api, outside):
    files = refunds() | config(connections=billing(outside))
    api.publish(files | case(SEND, DONE, variables={"amount": 5}))
    outside.script(Answer({"id": "R-1"}))

    careful = finished(api, start(api))

    assert "no mock answers a write" in careful["cases"][0]["attempts"][0]["error"]
    assert outside.requests == []
    assert (finished(api, start(api, writes=True))["status"], len(outside.writes)) == ("passed", 1)


@on_sqlite
def test_a_cancel_keeps_the_results_so_far_and_lets_the_next_run_begin(api, models):
    script, files = hanging(models, gate := threading.Event())
    api.publish(files)
    first, second = start(api), start(api, workflows=["flow"])
    until(lambda: script.asked)

    cancelled = api.post(f"/evaluations/{first}/cancel").json()

    assert (cancelled["status"], len(cancelled["cases"])) == ("cancelled", 1)
    assert finished(api, second)["status"] == "passed"
    gate.set()


def test_a_run_whose_server_is_killed_is_not_begun_again(up, models):
    script, files = hanging(models, gate := threading.Event())
    api = up(files, HOOKLINE_LEASE="1s")
    id = start(api)
    until(lambda: script.asked)

    api.server.stop(signal.SIGKILL)
    api.server.start()

    run = finished(api, id)
    gate.set()
    assert (run["status"], run["passed"], len(script.asked)) == ("interrupted", 1, 1)


def test_retention_removes_old_runs(up, database):
    api = up(TRIVIAL | case(SEND, DONE), HOOKLINE_RETENTION="1s", HOOKLINE_DATABASE_URL=database)
    id = start(api)

    until(lambda: api.request("GET", f"/evaluations/{id}").status_code == 404)

    assert api.list("/evaluations") == []
