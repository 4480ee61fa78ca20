"""Replaying one delivery or a range, and playing exported ones elsewhere."""

import json

from tests.support.files import TRIVIAL, deployment, flow, source
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.processes import API_KEY, hookline
from tests.support.waiting import until

UNWANTED = TRIVIAL | deployment({"when": "false"})
WANTED = TRIVIAL | deployment({"inputs": {"n": "body.n"}})


def stored(api, count):
    """Deliveries that no route wanted then, and one wants now."""
    api.publish(UNWANTED)
    ids = [api.hook("in", {"n": n}, key=f"k{n}").json()["delivery"] for n in range(count)]
    api.publish(WANTED)
    return ids


def replay(api, headers=None, **body):
    page = api.post("/deliveries/replay", headers, limit=2, **body).json()
    rest = replay(api, headers, **body | {"cursor": page["next"]}) if page["next"] else []
    return page["items"] + rest


def command(api, *arguments, **options):
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": API_KEY}
    return hookline(*arguments, "--env", api.name, **server, **options)


def test_a_range_goes_oldest_first_and_only_once_under_one_key(api):
    ids, key = stored(api, 3), {"idempotency-key": "mend"}

    first = replay(api, key, deployment="in", include_replays=True)
    until(lambda: len(api.list("/deliveries")) == 6)
    api.publish(WANTED | flow({"only": {"run": ""}}, "other"))
    second = replay(api, key, deployment="in", include_replays=True)

    assert [each["replay_of"] for each in first] == ids
    assert [(e["receipt"], e["repeat"]) for e in second] == [(e["receipt"], True) for e in first]
    sessions = [api.finished(each["receipt"]["sessions"][0]) for each in first]
    assert [each["variables"]["n"] for each in sessions] == [0, 1, 2]
    assert api.post(f"/deliveries/{ids[0]}/replay", key).json() == first[0]["receipt"]
    assert len(api.list("/sessions")) == 3


@on_both_databases
def test_a_range_leaves_out_its_own_replays_and_by_default_all_others(api):
    stored(api, 3)

    assert len(replay(api, deployment="in", include_replays=True)) == 3
    assert len(replay(api, deployment="in", dry_run=True)) == 3
    assert len(replay(api, deployment="in", dry_run=True, include_replays=True)) == 6
    assert api.post("/deliveries/replay").status_code == 422
    assert api.post("/deliveries/replay", deployment="in", cursor="1.x").status_code == 422


@on_sqlite
def test_a_dry_run_shows_now_against_then_and_changes_nothing(api):
    [id] = stored(api, 1)

    shown = api.post(f"/deliveries/{id}/replay", dry_run=True).json()

    assert [shown[when]["routes"][0]["outcome"] for when in ("then", "now")] == [
        "filtered",
        "fired",
    ]
    assert replay(api, outcome="filtered", dry_run=True) == [shown]
    assert (
        "then filtered, now fired" in command(api, "deliveries", "replay", id, "--dry-run").stdout
    )
    assert (len(api.list("/deliveries")), api.list("/sessions")) == (1, [])


@on_sqlite
def test_a_replay_that_fired_nothing_leaves_its_key_free(api):
    [id], key = stored(api, 1), {"idempotency-key": "mend"}
    api.publish(TRIVIAL | deployment({"inputs": {"n": "body.absent"}}))
    assert api.post(f"/deliveries/{id}/replay", key).status_code == 422

    api.publish(WANTED)

    assert api.post(f"/deliveries/{id}/replay", key).json()["sessions"]


@on_sqlite
def test_a_webhooks_body_is_never_replayed_into_another_kind_of_source(api):
    [id] = stored(api, 1)
    watching = source({"workflow": "other"}, type="completion", workflow="flow")

    for files in (TRIVIAL, TRIVIAL | flow({"only": {"run": ""}}, "other") | watching):
        api.publish(files)
        refusal = api.post(f"/deliveries/{id}/replay")
        assert refusal.status_code == 409
        assert replay(api, deployment="in")[0]["refused"] == refusal.json()["detail"]
    assert len(api.list("/deliveries")) == 1


@on_sqlite
def test_the_command_asks_first_and_can_be_run_again_after_an_interruption(api):
    ids, whole = stored(api, 3), ("deliveries", "replay", "--since", "1h")

    declined = command(api, *whole, stdin="n\n")
    assert (declined.returncode, api.list("/sessions")) == (1, [])
    assert "3 will fire" in declined.stderr

    command(api, "deliveries", "replay", ids[0])
    resumed = command(api, *whole, stdin="y\n")
    assert "2 will fire" in resumed.stderr
    assert (resumed.stdout.count("replayed before"), len(api.list("/sessions"))) == (1, 3)

    command(api, *whole, "--yes", "--idempotency-key", "again")
    assert len(api.list("/sessions")) == 3
    command(
        api,
        *whole,
        "--outcome",
        "fired",
        "--include-replays",
        "--yes",
        "--idempotency-key",
        "again",
    )
    assert len(api.list("/sessions")) == 6
    assert command(api, "deliveries", "replay", "--yes").returncode == 2


@on_sqlite
def test_an_export_holds_the_exact_request_and_plays_on_another_server(api, up, tmp_path):
    api.publish(WANTED)
    body, headers = b'{ "n":  7 }', {"x-event-type": "paid"}
    id = api.hook("in", body, headers, key="k", params={"shop": "north"}).json()["delivery"]
    api.hook("in", {"n": 8})

    command(api, "deliveries", "export", tmp_path / "out", "--event", "paid")

    file, beside = sorted((tmp_path / "out").iterdir())
    assert (file.name, file.read_bytes(), beside.name) == (f"{id}.json", body, f"{id}.request.json")
    request = json.loads(beside.read_text())
    assert request["query"] == {"shop": "north"}
    assert "x-signature" not in request["headers"]

    secret = {"HOOKLINE_SECRET_HOOK": "the-laptops-own-secret"}
    laptop = up(WANTED, **secret)
    assert command(laptop, "send", "in", file, **secret).returncode == 0

    [played] = laptop.list("/deliveries", event="paid", sender_id="k", outcome="fired")
    assert laptop.get(f"/deliveries/{played['id']}")["query"] == request["query"]
    assert laptop.request("GET", f"/deliveries/{played['id']}/body").content == body
