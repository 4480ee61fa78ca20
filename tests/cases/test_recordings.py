"""`--record` and `--replay`."""

import json
import time

from tests.cases.support import assert_passed, case, error_of, run_case, verdicts
from tests.support.files import BILLING, advance, allow, billing, config, flow, store
from tests.support.http_server import Answer
from tests.support.models import Reply, call
from tests.support.processes import hookline

RECORDING = "workflows/flow/tests/it.recording.json"
KEY = {"HOOKLINE_SECRET_LLM": "sk-never-recorded"}
STEPS = {"send": "Hi."}, {"reply": {"includes": "Hello"}}


def talking(script, instructions="Be brief.", **keys):
    model = script.model | {"api_key": {"secret": "llm"}}
    files = flow({"talk": {"instructions": instructions}}, instructions="Help.")
    return files | config(models={"default": model}, **keys) | case(*STEPS)


def test_a_replay_needs_no_key_and_reaches_neither_model_nor_tool(tmp_path, models, outside):
    replies = [
        call("archmax_get_variables"),
        call("rest__request", method="POST", url="/a"),
        "Hello.",
    ]
    script = models.script("anthropic", replies)
    outside.script(Answer("Made."))
    drawn = store("{ at: Date.now(), on: new Date().toISOString(), luck: Math.random() }")
    states = {"draw": {"run": drawn + advance("talk"), "to": ["talk"]}, "talk": allow(BILLING)}
    files = talking(script, connections=billing(outside)) | flow(states, instructions="Help.")

    recorded = run_case(tmp_path, files, "--record", **KEY)
    saved = (tmp_path / RECORDING).read_text()
    replayed = run_case(
        tmp_path, {RECORDING: saved.replace("\n", "\r\n").encode("utf-8-sig")}, "--replay"
    )

    assert_passed(recorded, replayed)
    assert (len(script.asked), len(outside.requests)) == (3, 1)
    assert replayed["recording"] == f"anthropic/{script.name}" and "sk-never" not in saved
    assert replayed["attempts"][0]["input_tokens"] == 300


def test_a_replay_states_the_date_of_its_recording(tmp_path, models):
    files = talking(models.script("openai", ["Hello."]))
    run_case(tmp_path, files | case(*STEPS, clock="2001-02-03T04:05Z"), "--record", **KEY)
    recording = json.loads((tmp_path / RECORDING).read_text())

    assert recording["clock"][:4] == time.strftime("%Y", time.gmtime())
    files[RECORDING] = json.dumps(recording | {"clock": "2001-02-03T04:05:00Z"})
    assert_passed(run_case(tmp_path, files, "--replay"))


def test_a_stale_recording_fails_and_shows_what_changed_in_the_prompt(tmp_path, models):
    script = models.script("openai", ["Hello."])
    run_case(tmp_path, talking(script), "--record", **KEY)

    changed = run_case(tmp_path, talking(script, "Be thorough."), "--replay")
    other = run_case(tmp_path, talking(models.script("openai", [])), "--replay")
    longer = run_case(tmp_path, talking(script) | case(*STEPS, {"send": "More."}), "--replay")
    shorter = run_case(tmp_path, flow({"talk": {"run": ""}}) | case(STEPS[0]), "--replay")

    assert "stale" in error_of(changed) and "\n-Be brief.\n+Be thorough.\n" in error_of(changed)
    assert verdicts(changed) == ["not-executed"]
    assert f"-Model: openai/{script.name}" in error_of(other)
    assert "no further answer of the model default" in error_of(longer)
    assert "1 of its 1 answers, of the model default, were not asked for" in error_of(shorter)


def test_a_missing_or_damaged_recording_says_how_to_make_one(tmp_path, models):
    files = talking(models.script("openai", []))

    missing = run_case(tmp_path, files, "--replay")
    damaged = run_case(tmp_path, {RECORDING: "<<<<<<< HEAD"}, "--replay")

    assert "has no recording. Make one with --record" in error_of(missing)
    assert f"{RECORDING} is no recording" in error_of(damaged)


def test_a_run_that_breaks_off_leaves_the_recording_as_it_was(tmp_path, models):
    files = talking(models.script("openai", ["Hello.", Reply("Who?", status=401)]))
    run_case(tmp_path, files, "--record", "--label", "the first", **KEY)
    before = (tmp_path / RECORDING).read_bytes()

    refused = run_case(tmp_path, {}, "--record", **KEY)
    keyless = run_case(tmp_path, {}, "--record")

    assert "401" in error_of(refused) and "HOOKLINE_SECRET_LLM" in error_of(keyless)
    assert (tmp_path / RECORDING).read_bytes() == before
    assert "Replayed 1 against: the first" in hookline("test", tmp_path, "--replay").stdout


def test_a_case_that_asks_nothing_any_more_loses_its_recording(tmp_path, models):
    run_case(tmp_path, talking(models.script("openai", ["Hello."])), "--record", **KEY)

    assert_passed(run_case(tmp_path, flow({"talk": {"run": ""}}) | case(STEPS[0]), "--record"))
    assert not (tmp_path / RECORDING).exists()
