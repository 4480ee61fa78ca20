"""Pausing and stopping a run, and stopping or restarting one of its agents."""

import pytest

from tests.scripts.support import control, launch, narration, resume, states, until_states
from tests.support.files import TRIVIAL
from tests.support.marks import on_both_databases, on_sqlite

THREE = "return pipeline([1, 2, 3], n => agent(`hold ${n}`))"


@on_both_databases
def test_a_pause_lets_live_agents_finish_and_starts_none(served, echo):
    id = launch(served, THREE, concurrency=1)
    echo.until_asked("hold 1")

    control(served, id, "pause", reason="lunch")
    until_states(served, id, "running", "paused", "paused")
    echo.free("hold 1", "hold 2", "hold 3")
    until_states(served, id, "done", "paused", "paused")
    assert (served.get(f"/sessions/{id}")["status"], echo.tasks) == ("running", ["hold 1"])
    control(served, id, "resume")

    assert served.finished(id)["output"] == ["<hold 1>", "<hold 2>", "<hold 3>"]
    assert narration(served, id) == ["admin: pause (lunch)", "admin: resume"]
    assert len(served.list("/audit", action="steered")) == 2


@on_sqlite
def test_resuming_a_paused_run_with_no_change_lifts_the_pause(served, echo):
    id = launch(served, THREE, concurrency=1)
    echo.until_asked("hold 1")
    control(served, id, "pause")
    until_states(served, id, "running", "paused", "paused")
    echo.free("hold 1", "hold 2", "hold 3")

    assert (resume(served, id)["id"], states(served, id)) == (id, ["done"] * 3)


@on_both_databases
def test_a_stopped_script_gets_nulls_and_runs_out(served, echo):
    body = "return [await agent('a'), ...await pipeline([1, 2], n => agent(`hold ${n}`)), await agent('z')]"  # noqa: E501
    id = launch(served, body, concurrency=1)
    echo.until_asked("hold 1")

    control(served, id, "stop", reason="enough")

    session = served.finished(id)
    assert (session["status"], session["output"]) == ("cancelled", ["<a>", None, None, None])
    assert session["error"] == {"code": "stopped", "reason": "stopped by admin: enough"}
    assert (states(served, id), echo.tasks) == (["done", *["stopped"] * 3], ["a", "hold 1"])


@on_sqlite
def test_a_stopped_script_that_does_not_end_is_ended(served, echo):
    id = launch(served, "while (!await agent('hold'));")
    echo.until_asked("hold")

    control(served, id, "stop")

    assert (served.finished(id)["status"], echo.tasks) == ("cancelled", ["hold"])


@on_both_databases
def test_one_agent_is_stopped_whether_live_or_queued_and_is_not_journaled(served, echo):
    id = launch(served, THREE, concurrency=2)
    echo.until_asked("hold 1", "hold 2")

    control(served, id, "stop-agent", agent="a3")
    control(served, id, "stop-agent", agent="a1")
    until_states(served, id, "stopped", "running", "stopped")
    echo.free("hold 1", "hold 2", "hold 3")

    assert served.finished(id)["output"] == [None, "<hold 2>", None]
    assert states(served, resume(served, id)["id"]) == ["done", "cached", "done"]


@on_both_databases
def test_an_agent_is_restarted_three_times_and_then_gives_null(served, echo):
    id = launch(served, "return [await agent('hold'), await agent('b')]")

    for times in range(1, 5):
        echo.until_asked(*["hold"] * times)
        control(served, id, "restart-agent", agent="a1")

    assert served.finished(id)["output"] == [None, "<b>"]
    assert (states(served, id), echo.tasks.count("hold")) == (["error", "done"], 4)


@on_sqlite
def test_a_restart_of_an_agent_that_is_not_running_has_no_effect(served, echo):
    id = launch(served, "await agent('a')\n" + THREE, concurrency=1)
    echo.until_asked("hold 1")

    control(served, id, "restart-agent", agent="a1")
    control(served, id, "restart-agent", agent="a3")
    echo.free("hold 1", "hold 2", "hold 3")

    assert (served.finished(id)["status"], len(echo.tasks)) == ("completed", 4)


@on_both_databases
def test_a_cancel_ends_the_run_and_its_agents_at_once(served, echo):
    id = launch(served, THREE, concurrency=2)
    echo.until_asked("hold 1", "hold 2")

    assert served.post(f"/sessions/{id}/cancel").json()["status"] == "cancelled"

    assert served.finished(f"{id}~2")["status"] == "cancelled"
    assert states(served, id) == ["stopped"] * 3


@on_sqlite
@pytest.mark.parametrize(
    ("order", "status"),
    [
        ({"command": "stop-agent"}, 422),
        ({"command": "stop", "agent": "a1"}, 422),
        ({"command": "stop-agent", "agent": "a9"}, 404),
        ({"command": "halt"}, 422),
    ],
)
def test_a_control_that_makes_no_sense_is_refused(served, echo, order, status):
    id = launch(served, "return agent('hold')")
    echo.until_asked("hold")

    assert served.post(f"/sessions/{id}/control", **order).status_code == status
    echo.free("hold")
    assert served.finished(id)["output"] == "<hold>"
    assert served.post(f"/sessions/{id}/control", command="pause").status_code == 409


@on_sqlite
def test_a_machine_cannot_be_paused(api):
    api.publish(TRIVIAL)
    response = api.post(f"/sessions/{api.run()['id']}/control", command="pause")
    assert (response.status_code, "runs no script" in response.text) == (409, True)
