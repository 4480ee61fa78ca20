"""Schedules on running servers."""

import signal
from datetime import datetime
from itertools import pairwise

import pytest

from hookline.core import clock
from tests.support.cluster import Cluster, logged
from tests.support.files import ENDINGS, TRIVIAL, flow, review, source
from tests.support.marks import on_sqlite
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import API_KEY, hookline
from tests.support.waiting import require, until

AT = {"inputs": {"at": "scheduled_at"}}
STEP = 200


def ticking(name="tick", route=AT, **keys):
    return source(route, name=name, type="schedule", **{"every": f"{STEP}ms"} | keys)


def instants(api, name="tick"):
    own = (each for each in api.list("/sessions") if each["started_by"] == f"deployment:{name}")
    times = (each["variables"]["at"] for each in own if each["variables"])
    return sorted(clock.to_instant(datetime.fromisoformat(each)) for each in times)


def past(api, moment, name="tick"):
    """The instants up to a moment, once two later ones have run."""
    until(lambda: instants(api, name)[-1:] > [moment + 2 * STEP])
    return [each for each in instants(api, name) if each <= moment]


def gaps(times):
    return {later - earlier for earlier, later in pairwise(times)}


@pytest.fixture
def api(api):
    yield api
    api.publish(TRIVIAL)


def test_each_instant_fires_once_until_a_pause_and_after_it(api):
    api.publish(TRIVIAL | ticking())
    until(lambda: len(instants(api)) > 2)

    assert api.post("/schedules/tick/pause").json()["paused"]
    paused = clock.now()
    api.publish(TRIVIAL | ticking() | ticking("other"))
    assert gaps(past(api, paused + 5 * STEP, "other")) == {STEP}
    assert [each["paused"] for each in api.list("/schedules")] == [False, True]
    resumed = clock.now()
    api.post("/schedules/tick/resume")

    times = past(api, resumed + 3 * STEP)
    assert not [each for each in times if paused + STEP < each < resumed]
    assert gaps(each for each in times if each > resumed) == {STEP}


@on_sqlite
def test_a_backfill_fires_what_has_not_fired(api):
    api.publish(
        TRIVIAL | ticking(every=None, cron="0 9 * * *", timezone="Europe/Berlin", overlap="skip")
    )

    def backfill(since, *flags):
        command = (
            "schedules",
            "backfill",
            "tick",
            "--since",
            since,
            "--until",
            "2026-03-30T07:00Z",
        )
        variables = {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": API_KEY}
        return hookline(*command, *flags, "--env", api.name, **variables)

    assert (
        "2026-03-28T08:00" in backfill("2026-03-28", "--dry-run").stdout,
        api.list("/sessions"),
    ) == (True, [])
    backfill("2026-03-29")
    backfill("2026-03-28")

    until(lambda: len(api.list("/sessions", status="completed")) == 3)
    assert len(api.list("/deliveries")) == 3
    assert "at most 1,000" in backfill("2001-01-01").stderr
    assert api.post("/schedules/tick/backfill", since="2999-01-01T00:00:00Z").status_code == 422
    assert api.hook("tick", {}).status_code == 404


@on_sqlite
@pytest.mark.parametrize("overlap", ["skip", "queue"])
def test_an_overlapping_firing_is_skipped_or_waits(api, overlap):
    api.publish(flow({"ask": review(), **ENDINGS}) | ticking(overlap=overlap))
    [first] = until(lambda: api.list("/sessions", status="awaiting_decision"))
    until(lambda: len(api.list("/deliveries")) > 4)
    assert len(api.list("/sessions")) == 1

    api.decide(first["id"], "paid")

    [gap] = until(lambda: gaps(instants(api)))
    assert (gap == STEP) == (overlap == "queue")


def test_what_was_missed_while_nothing_ran_is_caught_up_as_each_schedule_says(up, database):
    files = {
        k: v for how in ("none", "latest", "all") for k, v in ticking(how, catch_up=how).items()
    }
    api = up(TRIVIAL | files, HOOKLINE_DATABASE_URL=database, HOOKLINE_LEASE="1s")
    past(api, clock.now(), "all")

    api.server.stop(signal.SIGKILL)
    missed = clock.now() + 8 * STEP
    until(lambda: clock.now() > missed)
    api.server.start()
    up_again = clock.now()

    for how in ("none", "latest", "all"):
        past(api, up_again, how)
    # The schedules go on, so on a busy machine some session is always running.
    fired = {each["id"] for each in api.list("/sessions")}
    until(lambda: fired <= {each["id"] for each in api.list("/sessions", status="completed")})
    none, latest, every = (past(api, up_again, how) for how in ("none", "latest", "all"))
    assert gaps(every) == {STEP}
    assert max(gaps(none) | {up_again - none[-1]}) > 2 * STEP < max(gaps(latest))
    assert len(latest) - len(none) in (1, 2)


@pytest.mark.parametrize("stream", ["direct", "kafka"])
def test_replicas_fire_each_instant_once_through_a_kill_and_a_database_outage(
    tmp_path, request, stream
):
    topics = request.getfixturevalue("kafka").new_topics() if stream == "kafka" else {}
    with (
        Postgres(require(find_binaries(), "PostgreSQL")) as postgres,
        Cluster(tmp_path, {"HOOKLINE_DATABASE_URL": postgres.new_database()} | topics) as cluster,
    ):
        cluster.publish(TRIVIAL | ticking(catch_up="all"))
        api, other, runtime = cluster.gateway(), cluster.gateway(), cluster.runtime()
        cluster.publish(TRIVIAL | ticking(catch_up="none"))
        past(api, clock.now())

        other.server.stop(signal.SIGKILL)
        postgres.stop()
        accepted = len(logged(api.server, "delivery accepted"))
        if stream == "kafka":
            until(lambda: len(logged(api.server, "delivery accepted")) > accepted + 5)
        else:
            until(lambda: logged(api.server, "schedule will be fired late"))
        postgres.start()
        back = clock.now()

        until(lambda: api.request("GET", "/sessions").status_code == 200)
        until(
            lambda: (
                api.request("GET", "/schedules").status_code == 200
                and gaps(past(api, back)) == {STEP}
            )
        )
        assert runtime.popen.poll() is None
