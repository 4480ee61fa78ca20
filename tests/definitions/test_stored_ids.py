"""Ids, hashes and signatures that outlive a release. None of these values may ever change."""

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hookline.core.actions import ToolUse
from hookline.core.deliveries import Request
from hookline.core.values import to_json
from hookline_deployments.connections.names import action_name
from hookline_deployments.packages.package import build
from hookline_deployments.routing.calls import DirectFiring
from hookline_deployments.routing.routes import Replaying, route_request
from hookline_deployments.versions.version import read_version, version_of
from tests.support.processes import write_files

WORKFLOW = "states: {only: {triggers: {manual: , at-nine: {type: schedule, cron: 0 9 * * *}}}}"
FILES = {
    "hookline.yaml": "vars: {a: b}\ntool_approvals: [{tool: rest__request}]",
    "workflows/flow/workflow.yaml": WORKFLOW,
    "deployments/in.yaml": """
source: {type: webhook, sender: none}
routes:
  - {workflow: flow, when: body.n > 0, key: body.n, debounce: {for: 1s}, concurrency: {limit: 1}}
  - {workflow: flow, when: body.n > 0, batch: {size: 2, wait: 1s}, throttle: {limit: 1, per: 1s}}
""",
    "deployments/skip.yaml": (
        "{source: {type: schedule, every: 1h, overlap: skip}, routes: [{workflow: flow}]}"
    ),
    "deployments/topic.yaml": "{source: {type: kafka, topic: a}, routes: [{workflow: flow}]}",
}
FILES["deployments/queue.yaml"] = FILES["deployments/skip.yaml"].replace("skip", "queue")
for sender in ("zoom", "graph", "discord", "meta"):
    FILES[f"deployments/{sender}.yaml"] = FILES["deployments/topic.yaml"].replace(
        "kafka, topic: a", f"webhook, sender: {sender}, secret: {{secret: a}}"
    )
JSON = {"content-type": "application/json"}
MANIFEST = """
[peer-dependencies]
peer = "^1.0.0"
[optional-dependencies]
extra = "~2.0.0"
[dependencies]
base = ">=1.0.0"
[standards]
openapi_spec = "a.yaml"
mcp_compatible = true
[package]
metadata.regions = ["eu"]
metadata.categories = ["c"]
metadata.keywords = ["k"]
metadata.homepage = "h"
metadata.repository = "https://a"
author = {url = "u", email = "e", name = "n"}
min_platform_version = "0.0.1"
license = "MIT"
description = "Café"
version = "1.0.0"
name = "tone"
type = "TYPE"
"""
FRONT = "---\nname: tone\ndescription: Helps.\n---\n"


@pytest.fixture(scope="module")
def version():
    files = {path: text.encode() for path, text in FILES.items()}
    return read_version(version_of("default", files, {"a": "c"}))


def routed(version, name, body, query=None, **options):
    request = Request(JSON | {"idempotency-key": "1"}, query or {}, to_json(body).encode())
    return route_request(version, name, request, 0, **options)[0]


def lanes(delivery):
    return [f"{gate.kind} {gate.lane}" for firing in delivery.firings for gate in firing.gates]


def test_a_version_and_its_schedules(version):
    assert version.id == "ver_b3353653e121fd83476c9c068181d6e2"
    assert {name: each.plan for name, each in version.schedules.items()} == {
        "queue": "every 3600000ms",
        "skip": "every 3600000ms",
        "flow.at-nine": "0 9 * * * UTC",
    }


def test_deliveries_and_sessions(version):
    fired, filtered = routed(version, "in", {"n": 7}), routed(version, "in", {"n": 0})
    unreadable = route_request(version, "topic", Request(JSON, {"record": "a/0/1"}, b"{"), 0)[0]
    called = DirectFiring("ann", "manual", {}, None, "key-1", is_confined=True).start(
        version, "flow", 7
    )

    assert [fired.id, filtered.id, unreadable.id] == [
        "dlv_2cf574343dd6adcd0ba1c257167ad8bb",
        "dlv_020c5a329ec985f6164998c85e2118fa",
        "dlv_4ab519b31d80381c601567e2397c9f1c",
    ]
    assert [firing.session for firing in fired.firings] == [
        "ses_09e191f6dfb4541cbe395d5e73ed4fad",
        "ses_17276932691f4a0aaab732cbc3b4cde7",
    ]
    assert [Replaying.of(fired, "k").id, Replaying.of(fired, None, rejected_only=True).id] == [
        "dlv_f680a52de7fcaec41ca4d91a79c23db8",
        "dlv_12e91bcbb8f26ba0fcb290c8f2ba9d6f",
    ]
    assert [called.id, called.caller_key, called.firings[0].session] == [
        "api_35df606fd9168440f2904a7365813d8e",
        "key_baafed2ea48fd6294dddf76521bbd1b1",
        "ses_0947175eba48c6c68f583d8832a904fd",
    ]


def test_lanes(version):
    instant = {"scheduled_at": "2027-01-05T00:00:00Z"}

    assert lanes(routed(version, "in", {"n": 7})) == [
        "debounce lan_0d69db731d16284d87aba7239bc99fb3",
        "concurrency lan_5ac6688f51f4eaa5b6413876874f657d",
        "batch lan_bc4d5e4edd8f31a258387a3dcdfb6fdc",
        "throttle lan_3db416c529d0d042ce9283865ab24129",
    ]
    assert lanes(routed(version, "skip", instant)) + lanes(routed(version, "queue", instant)) == [
        "overlap lan_a1f765cf39bb877c0b434dab1da37904",
        "concurrency lan_6c9e607703f1085e00e3a92cc994da11",
    ]


def test_the_ids_of_events_that_come_with_none(version):
    bodies = {
        "zoom": {"payload": {"name": "Café", "n": 1.5}, "event": "meeting.ended"},
        "graph": {
            "value": [{"id": "1", "subscriptionId": "s", "resource": "r", "changeType": "c"}]
        },
        "discord": {"type": 1, "event": {"type": "ENTITLEMENT_CREATE"}},
        "meta": {"entry": [{"time": 1, "changes": [{"field": "feed"}]}]},
    }

    assert [routed(version, name, body).sender_id for name, body in bodies.items()] == [
        "32f7026211862ea87c5cf6a54407feca",
        "4f9d591b2e9c4603b5fbd0e2edc79c09",
        "d66d13b53e15da7ec11abfb2cc19b62a",
        "178cb927771d94818aa1c2967bf3eec9",
    ]


def test_the_heading_of_a_tool_approval_which_is_in_a_parked_steps_fingerprint(version):
    [consent] = version.config.consents_for(ToolUse("rest__request", {}, None), ["flow"], {})

    assert consent.title == "Allow this call of rest__request?"


def test_a_tools_name_that_is_too_long():
    assert (
        action_name("crm", "a." * 40)
        == "a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a_a__60c1f2a9"
    )


def built(folder, type, entry, text):
    files = {"MANIFEST.toml": MANIFEST.replace("TYPE", type), f"payload/{entry}": text}
    return build(
        write_files(folder / type, files), Ed25519PrivateKey.from_private_bytes(bytes(32))
    )[0]


def test_a_package_is_built_and_signed_alike_so_that_it_can_be_published_again(tmp_path):
    package = built(tmp_path, "skill", "SKILL.md", FRONT)

    assert (
        package.manifest.signing.content_hash
        == "sha256:948d2d49b189dd4f309d5d1f30d0987a627a86265907f8a13cba1ec138c17847"
    )
    assert package.files["SIGNATURE.ed25519"].strip() == (
        b"Xeo/XIMxNUMX2gRI5TL/BclGl9NZ9vW02UEK9VykllNcFedlkS0NZVOijhgWlTOZwPX7HJPyFP1kGFUvn+i1Aw=="
    )
    assert [need.model_dump(exclude_defaults=True) for need in package.release.needs] == [
        {"name": "base", "range": ">=1.0.0"},
        {"name": "extra", "range": "~2.0.0", "relation": "optional"},
        {"name": "peer", "range": "^1.0.0", "relation": "peer"},
    ]


def test_the_ids_of_packages(tmp_path):
    entries = {
        "workflow-template": ("workflow.yaml", WORKFLOW),
        "agent-template": ("AGENT.md", FRONT),
        "competency": ("COMPETENCY.md", FRONT),
        "skill": ("SKILL.md", FRONT),
    }

    assert [built(tmp_path, type, *entry).findings.id for type, entry in entries.items()] == [
        "e423d4ff-5d21-5cd0-85a0-a27c56421db4",
        "3d070e16-4cbe-50e8-8d55-97267f191e56",
        "63689e41-f29f-56ad-8f4e-b4d01844f0b5",
        "d05dffd4-f914-5068-bc4c-73832bee6a8c",
    ]
