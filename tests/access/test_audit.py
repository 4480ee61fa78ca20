import csv
import getpass
import io
import json

from tests.support.api import Api
from tests.support.files import ENDINGS, TRIVIAL, deployment, flow, review, source
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.processes import API_KEY, hookline, write_files
from tests.support.waiting import until

YEARLY = source(name="yearly", type="schedule", cron="0 0 1 1 *")
SPAN = {"since": "2020-01-01T00:00:00Z", "until": "2020-06-01T00:00:00Z"}


def acts(api, **filters):
    entries = reversed(api.list("/audit", **filters))
    return [(e["action"], e["subject"], e["actor"], e["via"], e["key_id"]) for e in entries]


@on_both_databases
def test_each_act_is_recorded_once_and_what_changed_nothing_is_not(api):
    first = api.publish(TRIVIAL)
    ann = api.as_role("author")
    second = ann.publish(flow({"ask": review(), **ENDINGS}) | deployment() | YEARLY)
    receipt = api.hook("in", {}).json()
    delivery, [session] = receipt["delivery"], receipt["sessions"]

    assert ann.try_publish({"hookline.yaml": "nonsense: 1"}).status_code == 422
    ann.post(f"/deliveries/{delivery}/replay", dry_run=True)
    ann.post("/schedules/yearly/backfill", dry_run=True, **SPAN)
    once = {"idempotency-key": "once"}
    for path in (
        f"/sessions/{session}/cancel",
        f"/deliveries/{delivery}/replay",
        "/schedules/yearly/pause",
        "/schedules/yearly/resume",
    ):
        assert ann.post(path, once).status_code == 200
        ann.post(path, once)
    ann.post("/deliveries/replay", deployment="in")
    ann.post("/schedules/yearly/backfill", **SPAN)
    for _ in range(2):
        api.post(f"/keys/{ann.key_id}/revoke")

    by_server, by_ann = ("admin", "api", None), ("ann@example.com", "api", ann.key_id)
    assert acts(api) == [
        ("published", first, *by_server),
        ("key_created", ann.key_id, *by_server),
        ("published", second, *by_ann),
        ("cancelled", session, *by_ann),
        ("replayed", delivery, *by_ann),
        ("paused", "yearly", *by_ann),
        ("resumed", "yearly", *by_ann),
        ("replayed", delivery, *by_ann),
        ("backfilled", "yearly", *by_ann),
        ("key_revoked", ann.key_id, *by_server),
    ]


@on_both_databases
def test_the_audit_is_filtered_and_paged(api):
    api.publish(TRIVIAL)
    ann = api.as_role("admin")
    made = [ann.as_role("viewer", f"service-{n}").key_id for n in range(3)]
    entries = api.list("/audit")

    page = api.get("/audit", limit=2)
    assert page["items"] + api.list("/audit", cursor=page["next"]) == entries
    assert api.list("/audit", actor="ANN@example.com") == entries[:3]
    assert api.list("/audit", key_id=ann.key_id, via="api") == entries[:3]
    assert api.list("/audit", action="published") == entries[-1:]
    assert api.list("/audit", since=entries[1]["at"], until=entries[1]["at"]) == [entries[1]]
    [entry] = api.list("/audit", subject=made[0])
    assert entry["details"] == {"owner": "service-0", "role": "viewer", "label": None}


@on_sqlite
def test_up_and_a_publish_straight_to_the_database_name_the_local_user(api, tmp_path):
    folder, data = write_files(tmp_path, TRIVIAL), api.server.data
    done = hookline("publish", folder, "--data", data, "--env", api.name, "--json")
    until(lambda: api.request("GET", "/audit").status_code == 200)

    by = (getpass.getuser().lower(), "command_line", None)
    assert acts(api) == [("published", json.loads(done.stdout)["version"], *by)]
    assert acts(Api(api.server), action="published")[0][2:] == by


@on_sqlite
def test_the_command_line_lists_and_exports_and_a_spreadsheet_finds_no_formula(api):
    api.publish(TRIVIAL)
    api.as_role("admin", "=1+1@example.com").as_role("viewer", label='é;=1+1;"@x\n-2')
    server = {"HOOKLINE_URL": api.server.url, "HOOKLINE_ENV": api.name, "HOOKLINE_API_KEY": API_KEY}

    listed = hookline("audit", "list", "--action", "published", "--since", "1h", **server).stdout
    lines = hookline("audit", "export", **server).stdout.splitlines()
    table = hookline("audit", "export", "--format", "csv", **server).stdout

    assert len(listed.splitlines()) == 2 and "published" in listed
    assert [json.loads(line) for line in lines] == api.list("/audit")
    newest, _, oldest = csv.DictReader(io.StringIO(table))
    assert (newest["actor"], oldest["actor"], oldest["key_id"]) == (
        "'=1+1@example.com",
        "admin",
        "",
    )
    assert json.loads(newest["details"])["label"] == "é;'=1+1;\"@x\n-2"
