"""Attributes, reading a session, and the catalogue of tools."""

import json

from tests.support.files import BILLING, allow, billing, config, flow, store
from tests.support.marks import on_both_databases, on_openai, on_sqlite
from tests.support.models import call
from tests.support.processes import API_KEY, hookline

LABEL = "for (const a of variables.labels) await tools.sessions__set_attributes({ attributes: a });"
LABELLING = flow({"a": {"run": LABEL, **allow("sessions__set_attributes")}})


@on_both_databases
def test_sessions_are_found_by_their_current_attributes(api):
    api.publish(LABELLING)
    first = api.run(
        variables={"labels": [{"order": 7, "tier": "a=b"}, {"gone": True}, {"gone": None}]}
    )
    second = api.run(variables={"labels": [{"order": 8, "tier": "a=b"}]})

    def found(*attribute):
        return {each["id"] for each in api.list("/sessions", attribute=attribute)}

    assert first["attributes"] == {"order": "7", "tier": "a=b"}
    assert (found("tier=a=b"), found("tier=a=b", "order=8")) == (
        {first["id"], second["id"]},
        {second["id"]},
    )
    api.say(first["id"], variables={"labels": [{"order": 9}]})
    assert (found("order=7"), found("gone=true"), found("order=9")) == (set(), set(), {first["id"]})
    assert api.request("GET", "/sessions?attribute=order").status_code == 422
    command = ("sessions", "list", "--attribute", "order=8", "--env", api.name, "--json")
    listed = hookline(*command, HOOKLINE_URL=api.server.url, HOOKLINE_API_KEY=API_KEY).stdout
    assert second["id"] in listed and first["id"] not in listed


@on_sqlite
def test_attributes_past_their_limits_are_refused(api):
    api.publish(LABELLING)

    for labels in ({"a b": 1}, {"a": "x" * 501}, {f"a{n}": 1 for n in range(51)}, {"a": [1]}):
        session = api.run(variables={"labels": [labels]})
        assert (session["status"], session["attributes"]) == ("rejected", {})


@on_sqlite
def test_a_session_reads_itself_and_no_session_that_a_payload_names(api):
    read = (
        "await tools.sessions__read_subject({ session: variables.other }).catch((e) => e.message)"
    )
    api.publish(
        flow({"a": {"run": store(f"{{ got: {read} }}"), **allow("sessions__read_subject")}})
    )

    first = api.run(message="Hello")
    second = api.run(variables={"other": first["id"]})

    own = json.loads(first["variables"]["got"])
    assert (own["id"], own["messages"][0]["text"]) == (first["id"], "Hello")
    assert "only this session" in second["variables"]["got"]


@on_sqlite
def test_the_catalogue_lists_every_source_with_parameters_and_options(api, outside):
    trigger = {
        "triggers": {
            "manual": {"requires": [{"name": "size", "type": "string", "enum": ["s", "l"]}]}
        }
    }
    api.publish(flow({"a": {"run": ""} | trigger}) | config(connections=billing(outside)))

    tools = {tool["name"]: tool for tool in api.list("/tools")}

    names = (
        "archmax_wait",
        "grep",
        "sessions__read_subject",
        "archmax_workflow_flow",
        "rest__request",
    )
    assert [tools[name]["source"] for name in names] == [
        "control",
        "default",
        "built_in",
        "workflow",
        "http",
    ]
    assert tools["archmax_workflow_flow"]["parameters"]["properties"]["size"]["enum"] == ["s", "l"]
    assert tools["rest__request"]["connections"] == ["billing"]


@on_sqlite
@on_openai
def test_a_model_chooses_among_its_states_connections_and_reaches_no_other_address(
    api, agent, outside
):
    connections = {
        name: {"type": "http", "base_url": f"{outside.url}/{name}"}
        for name in ("billing", "crm", "hr")
    }
    attempts = [
        call("rest__request", method="GET", url="/a", connection=name)
        for name in ("crm", "hr", None)
    ]
    states = {"a": allow(BILLING, BILLING | {"connection": "crm"}, "rest__request")}
    direct = call("rest__request", method="GET", url=f"{outside.url}/a")
    script = agent(states, *attempts, direct, "Done.", hookline={"connections": connections})

    api.run()

    _, ungranted, unsaid, refused = script.asked[-1].results_of("rest__request")
    assert [request.path for request in outside.requests] == ["/crm/a"]
    assert "grants no connection 'hr'" in ungranted and "give `connection`" in unsaid
    assert refused.startswith("Error: ")
    assert '"enum": ["billing", "crm"]' in json.dumps(script.asked[0].body["tools"])
