"""Sessions and evaluations on a snapshot of the draft."""

import asyncio

from sqlalchemy import select

from hookline.core import clock
from hookline.store import tables
from hookline.store.store import Store, StoreSettings
from tests.cases.support import case
from tests.drafts.support import DEFINITION, on_draft, save, start_trial, trial
from tests.scripts.support import META
from tests.support.files import (
    ENDINGS,
    TRIVIAL,
    allow,
    config,
    deployment,
    flow,
    review,
    source,
    store,
)
from tests.support.marks import on_sqlite
from tests.support.waiting import until
from tests.versions.support import ASKING, current, edition, preview

BROKEN = {"workflows/broken/workflow.yaml": "states: 7"}


def calling(slug, then=""):
    tool = f"archmax_workflow_{slug}"
    return {"run": f"await tools.{tool}({{}}); {then}", **allow(tool)}


def after(workflow):
    route = {"workflow": "next"}
    return flow({"a": {"run": ""}}, "next") | source(route, type="completion", workflow=workflow)


def followed(api, last):
    """The sessions whose end has started another, once `last` is among them."""

    def subjects():
        started = api.list("/sessions", workflow="next", status="completed")
        return [each["variables"]["triggers"][0]["session"] for each in started]

    until(lambda: last in subjects())
    assert len(api.list("/deliveries")) == len(subjects())
    return subjects()


def test_a_trial_stays_on_its_snapshot_through_children_decisions_and_later_turns(api):
    version = api.publish(edition(1))
    states = {"ask": review(), **ENDINGS, "paid": calling("child", store("{ edition: 2 }"))}
    save(api, flow(states) | flow({"only": {"run": ""}}, "child"))

    parked = trial(api)
    id, snapshot = parked["id"], parked["version"]
    on_draft(api, "discard")

    assert parked["status"] == "awaiting_decision"
    assert api.decide(id, "paid")["variables"]["edition"] == 2
    again = api.say(id, trigger="manual")
    assert (again["turn"], again["status"], again["version"]) == (2, "awaiting_decision", snapshot)
    assert [each["trial"] for each in api.list("/activity/sessions")] == [True] * 2
    assert [each["id"] for each in api.list("/versions")] == [version]
    assert api.run()["variables"]["edition"] == 1


@on_sqlite
def test_a_snapshot_is_audited_and_is_no_version_to_read_restore_or_plan_around(api):
    version = api.publish(TRIVIAL)
    save(api, ASKING)

    session = trial(api.as_role("author"))

    snapshot, [entry] = session["version"], api.list("/audit", action="tried")
    assert (entry["actor"], entry["subject"]) == ("ann@example.com", session["id"])
    assert entry["details"] == {"workflow": "flow", "version": snapshot}
    assert api.post(f"/versions/{snapshot}/restore").status_code == 404
    assert api.request("GET", f"/versions/{snapshot}").status_code == 404
    assert (current(api), preview(api, edition(1))["sessions"]) == (version, [])
    assert on_draft(api, "publish").json()["version"] != snapshot


@on_sqlite
def test_no_key_leads_into_a_trial_or_out_of_one(api):
    keyed = {"run": "", "triggers": {"manual": {"session": "order"}}}
    api.publish(flow({"only": keyed}) | deployment({"inputs": {"order": "body.order"}}))
    order = {"order": "7"}

    first = trial(api, variables=order)
    real = api.rested(api.fire("in", order))
    second = trial(api, variables=order)

    assert api.start(variables=order) == real["id"]
    assert len({first["id"], real["id"], second["id"]}) == 3
    assert [(each["key"], each["turn"]) for each in (first, real, second)] == [("7", 1)] * 3


@on_sqlite
def test_an_idempotency_key_starts_one_trial_and_is_apart_from_a_real_starts(api):
    api.publish(edition(1))
    once = {"idempotency-key": "k"}
    first = trial(api, headers=once)
    save(api, edition(2))

    assert trial(api, headers=once) == first
    assert api.start(headers=once) != first["id"]
    assert len(api.list("/sessions")) == 2


@on_sqlite
def test_the_end_of_a_trial_or_of_its_child_fires_no_deployment(api):
    api.publish(TRIVIAL | after("flow") | flow({"only": calling("flow")}, "parent"))

    assert [trial(api, slug)["status"] for slug in ("flow", "parent")] == ["completed"] * 2
    real = api.run()["id"]

    assert followed(api, real) == [real]


@on_sqlite
def test_a_script_that_is_tried_and_then_resumed_is_still_a_trial(api):
    path = "workflows/flow/workflow.mjs"
    api.publish({path: f"{META}return 1"} | after("flow"))
    save(api, {path: f"{META}return 2"})
    tried = trial(api)

    resumed = api.finished(api.post(f"/sessions/{tried['id']}/resume").json()["id"])
    real = api.run()["id"]

    assert (resumed["output"], resumed["version"]) == (2, tried["version"])
    assert followed(api, real) == [real]


@on_sqlite
def test_trials_neither_use_up_nor_raise_the_days_cap_of_real_sessions(api, models):
    script = models.script("openai", ["Done."] * 4)
    model = script.model | {"price": {"input": 0, "output": 1000}, "max_output_tokens": 10}
    settings = config(models={"default": model}, spend={"flow": {"day": 0.01}})
    api.publish(flow({"work": {}}, instructions="Help.") | settings)

    first, second = trial(api), trial(api)
    assert (first["status"], second["status"]) == ("completed", "awaiting_decision")
    assert api.decide(second["id"], "continue")["status"] == "completed"

    assert [api.run()["status"] for _ in range(2)] == ["completed", "awaiting_decision"]


@on_sqlite
def test_only_faults_in_what_a_workflow_can_reach_keep_it_from_being_tried(api, models):
    api.publish(TRIVIAL)
    files = flow({"only": calling("broken")}, "middle") | flow({"only": calling("middle")}, "top")
    files |= {
        "agents/helper/AGENT.md": "---\nname: Helper\ndescription: Helps.\n"
        "tools: [archmax_workflow_broken]\n---\nHelp.",
        "workflows/steps/workflow.json": '{"description": "Steps.", '
        '"steps": [{"name": "a", "agent": "helper", "prompt": "Go."}]}',
        "workflows/job/workflow.mjs": f"{META}return agent('Go.', {{ agentType: 'helper' }})",
    }
    files |= config(models={"default": models.script("openai", []).model})
    save(api, files | BROKEN | deployment({"workflow": "nowhere"}))

    assert trial(api)["status"] == "completed"
    for slug in ("broken", "middle", "top", "steps", "job"):
        refused = start_trial(api, slug)
        assert refused.status_code == 422, slug
        [_, *faults] = refused.json()["detail"].splitlines()
        assert {each.partition(":")[0] for each in faults} == BROKEN.keys()
    assert start_trial(api, "absent").status_code == 404
    save(api, config(modles={}))
    assert "hookline.yaml:1:" in start_trial(api).json()["detail"]


@on_sqlite
def test_a_trial_checks_its_inputs_and_takes_a_workflows_id(api):
    api.publish(TRIVIAL)
    save(api, flow({"only": {"run": "", "triggers": {"manual": {"requires": ["n"]}}}}))
    id = api.get("/workflows/flow")["id"]

    assert start_trial(api).status_code == 422
    assert trial(api, id, variables={"n": 1})["status"] == "completed"
    save(api, {DEFINITION: flow({"only": {"run": "", "to": ["nowhere"]}})[DEFINITION]})
    assert "nowhere" in start_trial(api, id).json()["detail"]


@on_sqlite
def test_the_drafts_cases_run_on_its_files_while_another_workflow_is_broken(api):
    version = api.publish(TRIVIAL)
    save(api, ASKING | BROKEN | case({"send": ""}, {"parked": True}))

    assert api.post("/draft/evaluations").status_code == 422
    id = api.post("/draft/evaluations", workflows=["flow"]).json()["id"]

    run = until(lambda: (found := api.get(f"/evaluations/{id}"))["finished_at"] and found)
    assert (run["status"], run["passed"], run["version"] != version) == ("passed", 1, True)
    assert (current(api), api.list("/sessions")) == (version, [])


def test_retention_removes_a_snapshot_a_day_after_its_last_use_unless_a_session_needs_it(
    up, database
):
    api = up(TRIVIAL, HOOKLINE_DATABASE_URL=database)
    unused = trial(api)["version"]
    save(api, ASKING)
    parked = trial(api)

    # No setting shortens that day, so the server's database is purged with a later clock.
    async def kept_after(hours):
        own = Store(StoreSettings(database_url=database), api.folder / ".hookline")
        try:
            now = clock.now() + hours * 60 * clock.MINUTE
            await own.retention.purge(now - clock.MINUTE, now)
            columns = tables.versions.c.id, tables.version_files.c.version
            return [{id for (id,) in await own.database.fetch(select(each))} for each in columns]
        finally:
            await own.close()

    needed = {current(api), parked["version"]}
    assert asyncio.run(kept_after(23)) == [needed | {unused}] * 2
    assert asyncio.run(kept_after(25)) == [needed] * 2
    assert api.decide(parked["id"], "paid")["status"] == "completed"
    on_draft(api, "discard")
    assert trial(api)["version"] == unused
    assert asyncio.run(kept_after(0)) == [needed | {unused}] * 2
