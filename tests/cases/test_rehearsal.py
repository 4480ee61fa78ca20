"""`hookline rehearse`."""

import json

from tests.cases.support import PAY, refunds
from tests.support.files import TRIVIAL, advance, allow, billing, config, deployment, flow, store
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.models import call
from tests.support.processes import hookline, write_files

AMOUNT = {"inputs": {"amount": "body.amount"}}


def rehearse(api, folder, files, *flags, **variables):
    variables |= {"HOOKLINE_URL": api.server.url, "HOOKLINE_API_KEY": api.key}
    return hookline("rehearse", write_files(folder, files), "--env", api.name, *flags, **variables)


def report(api, folder, files, *flags):
    done = rehearse(api, folder, files, "--json", *flags)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    assert done.returncode == bool(found["broken"])
    return found


def details(found):
    return {
        (each["kind"], each["workflow"]): [example["detail"] for example in each["examples"]]
        for each in found["differences"]
    }


def test_each_kind_of_difference_is_reported_with_examples(api, tmp_path):
    old = {"when": "body.amount > 10", "key": "body.id", **AMOUNT}
    api.publish(TRIVIAL | deployment(old))
    bodies = [
        {"id": "a", "amount": 5},
        {"id": "b", "amount": 50},
        {"id": "c", "amount": 60, "test": True},
        {"id": "d", "amount": 70, "fee": 2},
        {"id": "e", "amount": 80, "parent": "b"},
        {"id": "f", "amount": 90.5},
    ]
    ids = [api.hook("in", body).json()["delivery"] for body in bodies]
    new = {
        "when": "!has(body.test)",
        "key": "has(body.parent) ? body.parent : body.id",
        "inputs": {"amount": "has(body.fee) ? body.amount - body.fee : body.amount"},
    }
    whole = {"manual": {"requires": [{"name": "amount", "type": "integer"}]}}
    files = flow({"only": {"run": "", "triggers": whole}}) | deployment(new)

    found, words = report(api, tmp_path, files), rehearse(api, tmp_path, {})

    assert (found["deliveries"], found["changed"], found["broken"]) == (6, 5, 1)
    shown = {each["kind"]: each["examples"] for each in found["differences"]}
    assert {kind: [ids.index(each["delivery"]) for each in shown[kind]] for kind in shown} == {
        "newly_fired": [0],
        "no_longer_fired": [2],
        "changed_inputs": [3],
        "changed_key": [4],
        "newly_rejected": [5],
    }
    assert shown["changed_inputs"][0]["detail"] == "amount: 70 → 68"
    assert shown["changed_key"][0]["detail"] == '"e" → "b"'
    assert words.returncode == 1 and "1 that fired would be rejected." in words.stdout


@on_sqlite
def test_routes_in_another_order_replays_and_refusals_by_admission_are_no_difference(api, tmp_path):
    files = TRIVIAL | flow({"only": {"run": ""}}, "other")
    api.publish(files | deployment(AMOUNT, {"workflow": "other"}))
    first = api.hook("in", {"amount": 1}).json()["delivery"]
    assert api.post(f"/deliveries/{first}/replay").status_code < 300
    assert api.request("PUT", "/workflows/flow/admission", json={"state": "draining"}).is_success
    assert api.hook("in", {"amount": 2}).json()["rejected"]
    api.hook("in", b"{")

    found = report(api, tmp_path, files | deployment({"workflow": "other"}, AMOUNT))

    assert (found["deliveries"], found["differences"]) == (3, [])


@on_sqlite
def test_only_a_delivery_that_fired_makes_a_rejection_fail_it(api, tmp_path):
    api.publish(TRIVIAL | deployment({"when": "has(body.amount)", **AMOUNT}))
    api.hook("in", {"amount": 1})
    api.hook("in", {})

    unfiltered = report(api, tmp_path, TRIVIAL | deployment(AMOUNT))
    unreadable = report(api, tmp_path, deployment(AMOUNT, id="body.missing"))
    moved = flow({"only": {"run": ""}}, "other") | deployment(
        {"workflow": "other", "key": "body.no"}
    )

    assert (unfiltered["counts"]["newly_rejected"], unfiltered["broken"]) == (1, 0)
    assert (unreadable["counts"]["newly_rejected"], unreadable["broken"]) == (2, 1)
    assert report(api, tmp_path, moved)["broken"] == 1


@on_sqlite
def test_an_id_that_would_merge_events_and_a_removed_deployment_are_losses(api, tmp_path):
    api.publish(TRIVIAL | deployment())
    first, _ = (api.hook("in", {"order": 7}, key=key).json()["delivery"] for key in "ab")

    merged = report(api, tmp_path / "merged", TRIVIAL | deployment(id="body.order"))
    removed = report(api, tmp_path / "removed", TRIVIAL | deployment(name="new"))

    lost = "no_longer_fired", "flow"
    assert details(merged) == {lost: [f"its id would make it a repeat of {first}"]}
    assert details(removed)[lost] == ["the deployment is gone, or has another kind of source"] * 2
    assert removed["notes"] == ["Not rehearsed, for want of deliveries: new."]


@on_sqlite
def test_each_delivery_is_held_against_the_version_that_routed_it(api, tmp_path):
    api.publish(TRIVIAL | deployment(AMOUNT))
    api.hook("in", {"amount": 1})
    api.publish(doubled := TRIVIAL | deployment({"inputs": {"amount": "body.amount * 2"}}))
    later = api.get(f"/deliveries/{api.hook('in', {'amount': 5}).json()['delivery']}")

    [difference] = report(api, tmp_path, doubled)["differences"]

    assert (difference["count"], difference["already"]) == (1, 1)
    assert report(api, tmp_path, {}, "--since", later["received_at"])["changed"] == 0
    assert "a deployment 'inn'" in rehearse(api, tmp_path, {}, "--deployment", "inn").stderr


@on_both_databases
def test_history_comes_whole_in_pages_of_bounded_size(api):
    api.publish(TRIVIAL | deployment({"when": "false"}))
    sent = [api.hook("in", {"n": n, "x": "x" * 900_000}).json()["delivery"] for n in range(11)]

    first = api.get("/rehearsal/deliveries", limit=1000)

    assert len(first["items"]) == 9
    assert [each["id"] for each in api.list("/rehearsal/deliveries")] == sent


@on_both_databases
def test_a_run_is_answered_from_the_record_and_changes_nothing_anywhere(api, tmp_path, outside):
    shared = config(connections=billing(outside)) | deployment(AMOUNT)
    api.publish(refunds() | shared)
    small, middle, large = (api.fire("in", {"amount": amount}) for amount in (5, 60, 500))
    api.decide(large, "paid", override=True)
    assert {api.finished(id)["status"] for id in (small, middle, large)} == {"completed"}
    lists = ("/sessions", "/deliveries", "/decisions", "/audit", "/versions")
    before = [api.list(path) for path in lists]

    def runs(files):
        return {each["session"]: each for each in report(api, tmp_path, files, "--run", 9)["runs"]}

    same = runs(refunds() | shared)
    stricter, laxer = runs(refunds(limit=50)), runs(refunds(limit=1000))
    twice = runs(refunds(pay=PAY + "await tools.rest__request({ method: 'POST', url: '/tips' });"))
    cents = runs(refunds() | deployment({"inputs": {"amount": "body.amount + 1"}}))

    assert [(each["differs"], each["after"]["calls"]) for each in same.values()] == [([], 1)] * 3
    assert [id for id, each in stricter.items() if each["differs"]] == [middle]
    assert stricter[middle]["after"]["outcome"] == "awaiting_decision in review"
    assert laxer[large]["differs"] == ["trail"] and "no decision is open" in laxer[large]["stopped"]
    assert (
        "/tips" in twice[small]["after"]["only_here"][0] and "no answer" in twice[small]["notes"][0]
    )
    assert (
        cents[small]["differs"] == ["calls"]
        and '"amount":6' in cents[small]["after"]["only_here"][0]
    )
    assert len(report(api, tmp_path, {}, "--run", 2)["runs"]) == 2
    assert (len(outside.requests), [api.list(path) for path in lists]) == (3, before)


@on_sqlite
def test_what_would_start_no_session_strand_one_or_change_its_results_is_reported(api, tmp_path):
    waits = (
        "if (variables.trigger !== 'paid') return tools.archmax_wait({for: ['paid'], reason: 'A'});"
    )
    opens = {"key": "body.id", "when": "!has(body.paid)"}
    pays = {"key": "body.id", "when": "has(body.paid)", "trigger": "paid", "start": False}

    def files(opens=opens, pays=pays, verdict="yes"):
        ends = store(f"{{ verdict: '{verdict}', at: Date.now() }}")
        states = {"a": {"run": waits + advance("b"), "to": ["b"]}, "b": {"run": ends}}
        return flow(states) | deployment(opens, pays)

    def rehearsed(**edits):
        found = report(api, tmp_path, files(**edits), "--run", 1)
        return details(found), found["runs"][0]

    api.publish(files())
    api.rested(id := api.fire("in", {"id": "a"}))
    payment = api.hook("in", {"id": "a", "paid": "b"}).json()["delivery"]
    api.finished(id)
    renamed = {"key": "'order-' + body.id"}

    lost, unstarted = rehearsed(opens=opens | {"start": False})
    _, stranded = rehearsed(pays=pays | {"key": "body.paid"})
    _, moved = rehearsed(opens=opens | renamed, pays=pays | renamed)
    _, refused = rehearsed(verdict="no")

    assert lost == {("no_longer_fired", "flow"): ["with `start: false` it would start no session"]}
    assert unstarted["after"]["outcome"] == "not started"
    assert stranded["after"]["outcome"] == "awaiting_input in a"
    assert stranded["notes"] == [f"{payment} would not reach this session"]
    assert moved["differs"] == []
    assert (refused["differs"], refused["results"]) == (["results"], ['verdict: "yes" → "no"'])
    assert rehearse(api, tmp_path, {}, "--run", 1).stdout.endswith("1 went differently.\n")


def test_a_run_writes_to_no_mount_compares_cost_and_keeps_to_a_pii_policy(up, tmp_path, models):
    writing = call("write_file", file_path="reports/new.txt", content="x")
    script = models.script("openai", ["Noted.", writing, "Noted."])
    (mounted := tmp_path / "reports").mkdir()
    model = script.model | {"price": {"input": 10, "output": 100}}
    mounts = {"reports": {"url": f"file://{mounted}", "access": "read_write"}}
    state = allow("write_file") | {
        "mounts": {"allow": [{"mount": "reports", "access": "read_write"}]}
    }
    files = flow({"only": state}, instructions="Help.") | deployment({"message": "body.text"})
    files |= config(models={"default": model}, mounts=mounts) | {".pii.yaml": "detectors: [email]"}
    roots = {"HOOKLINE_MOUNT_ROOTS": mounted}
    policy = {"HOOKLINE_PII_POLICY": tmp_path / "env/.pii.yaml"}
    api = up(files, **policy, **roots)
    api.finished(api.fire("in", {"text": "I am ann@example.org."}))

    unprotected = rehearse(api, api.folder, {}, "--run", 1, **roots)
    done = rehearse(api, api.folder, {}, "--run", 1, **policy, **roots)

    assert unprotected.returncode == 1 and "Set HOOKLINE_PII_POLICY" in unprotected.stderr
    assert "$0.0020 → $0.0040" in done.stdout and "does not act outside" in done.stdout
    assert list(mounted.iterdir()) == [] and "ann@" not in str([each.body for each in script.asked])
