"""What a release stored opens whole, and each of its sessions finishes with nothing done twice."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.approvals.support import form_of
from tests.release.releases import RELEASES
from tests.release.serving import MODELS, OUTSIDE, chat, database_file, serve
from tests.support.api import Api
from tests.support.models import Reply
from tests.support.waiting import until


def holds(found, kept):
    """Whether nothing that was there is gone or changed. Keys and newer items may have come."""
    if isinstance(kept, dict):
        return isinstance(found, dict) and all(holds(found.get(k, ...), kept[k]) for k in kept)
    if isinstance(kept, list):
        return isinstance(found, list) and all(any(holds(f, k) for f in found) for k in kept)
    return found == kept


def take(step, api, session, sent):
    match step:
        case {"hook": body}:
            api.hook("in", body, key=step.get("key")).raise_for_status()
        case {"chat": text}:
            chat(api, text)
        case {"decide": choice}:
            decision = api.decision(step.get("session", session))["id"]
            voter = {"authorization": f"Bearer {step.get('key', api.key)}"}
            api.post(f"/decisions/{decision}", voter, choice=choice).raise_for_status()
        case {"link": path, "shows": shows, "choice": choice}:
            page = api.http.get(api.server.url + path)
            assert shows in page.text
            api.http.post(page.url, data=form_of(page) | {"choice": choice}).raise_for_status()
        case {"sent": path}:
            until(lambda: path in sent(api.name))
        case {"post": path, **body}:
            api.post(path, **body).raise_for_status()
        case {"put": path, **body}:
            api.request("PUT", path, json=body).raise_for_status()
        case _:
            raise ValueError(step)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_releases_sessions_are_migrated_and_finished(
    release, backend, request, tmp_path, models, outside
):
    url, prefix = backend["HOOKLINE_DATABASE_URL"], backend.get("HOOKLINE_KAFKA_PREFIX")
    stored = release / ("postgres" if url else "sqlite")
    plans = json.loads((stored / "plans.json").read_text())
    dump = (stored / "dump.sql").read_text().replace(OUTSIDE, outside.url)
    dump = dump.replace(MODELS, models.url)
    if url:
        request.getfixturevalue("postgres").load(url, dump)
    else:
        with closing(sqlite3.connect(database_file(tmp_path))) as database:
            database.executescript(f"PRAGMA synchronous = OFF; {dump}")
    for name, plan in plans.items():
        models.script("openai", [Reply(**each) for each in plan["replies"]], name=name)

    def requests(name):
        return [each for each in outside.requests if each.path.startswith(f"/{name}/")]

    def sent(name):
        return sorted(each.path.removeprefix(f"/{name}") for each in requests(name))

    with serve(tmp_path, backend, plans) as server:
        apis = {name: Api(server, name, lags=bool(prefix)) for name in plans}
        for name, plan in plans.items():
            for path, kept in plan["kept"].items():
                assert holds(found := apis[name].get(path), kept), (name, found, kept)
        if prefix:
            # The whole topic again, as after a reset of the offsets.
            records = json.loads((stored / "kafka.json").read_text())
            request.getfixturevalue("kafka").write_all(f"{prefix}firings", records)
        for name, plan in plans.items():
            for step in plan["steps"]:
                take(step, apis[name], plan["session"], sent)

        for name, plan in plans.items():
            api, sends = apis[name], plan["sends"]
            session = api.finished(plan["session"])
            assert holds(session, {"status": "completed"} | plan["ends"]), (name, session)
            before = plan.get("events", [])
            assert [each["type"] for each in api.events(session["id"])][: len(before)] == before
            if prefix and "on_the_stream" in plan:
                assert api.finished(plan["on_the_stream"])["status"] == "completed"
                sends = [*sends, "/pay"]
            until(lambda name=name, sends=sends: len(sent(name)) >= len(sends))
            assert (name, sent(name), models.scripts[name].replies) == (name, sends, [])
            assert len(models.scripts[name].asked) == len(plan["replies"]), name
            assert plan["carrying"] in repr(requests(name)), name
            assert api.list("/decisions", status="open") == [], name
