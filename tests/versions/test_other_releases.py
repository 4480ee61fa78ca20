import sqlite3
from contextlib import closing

from tests.support.api import SECRET, Api
from tests.support.files import ENDINGS, TRIVIAL, config, deployment, flow, review


def test_a_version_that_cannot_be_read_whole_takes_no_event_and_runs_no_step(up, tmp_path):
    files = flow({"ask": review(), **ENDINGS}) | deployment() | config(approvals={"default": {}})
    server = up(
        TRIVIAL | {".secrets/other/hook": SECRET}, HOOKLINE_SECRETS_DIR=tmp_path / "env/.secrets"
    ).server
    api = Api(server, "other")
    api.publish(files)
    decision = api.decision(session := api.fire("in", {}))

    server.stop()
    newer = config(approvals={"default": {"witnesses": 2}})["hookline.yaml"].encode()
    with closing(sqlite3.connect(tmp_path / "env/.hookline/hookline.db")) as database, database:
        database.execute(
            "UPDATE version_files SET content = ? WHERE path = 'hookline.yaml'", [newer]
        )
    server.start()

    assert api.hook("in", {}).status_code == 503
    api.post(f"/decisions/{decision['id']}", choice="paid").raise_for_status()
    server.find("session waits.*cannot read all of the version.*witnesses")
    assert api.get(f"/sessions/{session}")["state"] == "ask"
    api.publish(files | {"AGENTS.md": "Mended."})
    assert api.rested(api.fire("in", {}))["status"] == "awaiting_decision"
