import json

import pytest

from tests.support.api import Api
from tests.support.files import ENDINGS, TRIVIAL, config, deployment, flow, review, store


def test_the_same_folder_and_values_are_the_same_version(api):
    files = TRIVIAL | config(vars={"limit": 5})

    versions = [api.publish(files), api.publish(files, limit="6"), api.publish(files)]

    assert versions[0] == versions[2] != versions[1]
    assert api.run()["version"] == versions[0]


def test_a_folder_with_any_error_changes_nothing(api):
    version = api.publish(TRIVIAL | deployment())

    response = api.try_publish(TRIVIAL | deployment({"workflow": "flwo"}) | deployment(name="new"))

    assert response.status_code == 422
    [problem] = response.json()["problems"]
    assert problem.startswith("deployments/in.yaml:1:") and "Did you mean 'flow'?" in problem
    assert api.hook("new", {}).status_code == 404
    assert api.rested(api.fire("in", {}))["version"] == version


def test_a_turn_stays_on_its_version_and_the_next_takes_the_new_one(api):
    def edition(number):
        return flow(
            {"ask": review(), **ENDINGS, "paid": {"run": store(f"{{ edition: {number} }}")}}
        )

    old = api.publish(edition(1))
    id = api.start()
    api.decision(id)
    new = api.publish(edition(2))

    first = api.decide(id, "paid")
    api.post(f"/sessions/{id}/messages", message="Again.")
    second = api.decide(id, "paid")

    assert (first["version"], first["variables"]["edition"]) == (old, 1)
    assert (second["version"], second["variables"]["edition"]) == (new, 2)


def test_a_parked_session_outlives_the_removal_of_its_workflow(api):
    api.publish(flow({"ask": review(), **ENDINGS}))
    id = api.run()["id"]
    api.publish(flow({"only": {"run": ""}}, "other"))

    assert api.say(id, message="Still there?")["status"] == "awaiting_decision"
    assert api.decide(id, "paid")["status"] == "completed"


def test_values_have_defaults_and_overrides(api):
    files = TRIVIAL | config(vars={"rule": "true", "region": None})
    files |= deployment({"when": {"var": "rule"}, "inputs": {"region": {"var": "region"}}})
    assert "--var region=" in api.try_publish(files).json()["detail"]

    api.publish(files, region='"eu"')
    assert api.rested(api.fire("in", {}))["variables"]["region"] == "eu"

    api.publish(files, region='"eu"', rule="false")
    assert api.hook("in", {}).json()["sessions"] == []

    [warning] = api.try_publish(files, region='"eu"').json()["warnings"]
    assert "was given --var rule, and this has the default" in warning


@pytest.mark.parametrize("name", ["absent", "of_default"])
def test_publishing_needs_each_secret_from_the_environments_own(api, name):
    response = api.try_publish(TRIVIAL | deployment(secret={"secret": name}))

    assert response.status_code == 422
    assert (
        f"the secret '{name}' is not set. Provide the file {api.name}/{name}"
        in response.json()["detail"]
    )


def test_a_workflow_that_cannot_run_is_refused(api):
    hooked = flow({"only": {"after": {"rubric": {"instructions": "Be kind."}}}})

    problems = api.try_publish(hooked).json()["problems"]

    assert any("has no 'default' under `models`" in each for each in problems)


@pytest.mark.parametrize(
    "path", ["../x", "/x", ".env", "a//b", "", "x" * 5000], ids=lambda path: path[:8]
)
def test_only_plain_paths_are_published(api, path):
    assert api.try_publish(TRIVIAL | {path: "x"}).status_code == 422


def test_an_environment_sees_nothing_of_another(api):
    api.publish(flow({"ask": review(), **ENDINGS}) | deployment())
    receipt = api.hook("in", {}).json()
    session, decision = receipt["sessions"][0], api.decision(receipt["sessions"][0])["id"]
    other = Api(api.server, api.name + "-other")
    other.publish(TRIVIAL)

    for path in (
        f"/sessions/{session}",
        f"/sessions/{session}/events",
        f"/decisions/{decision}",
        f"/deliveries/{receipt['delivery']}",
    ):
        assert other.request("GET", path).status_code == 404
    assert other.post(f"/sessions/{session}/cancel").status_code == 404
    assert other.post(f"/decisions/{decision}", choice="paid").status_code == 404
    assert (
        json.dumps([other.list(path) for path in ("/sessions", "/decisions", "/deliveries")])
        == "[[], [], []]"
    )
