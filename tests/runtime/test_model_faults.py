"""A provider that is busy, down or wrong, and a model whose answers are not whole."""

from datetime import datetime

import pytest

from tests.support.marks import on_sqlite
from tests.support.models import Reply, call, together

ONLY = {"only": {}}
WRITE = call("write_file", file_path="a", content="x")


def test_a_busy_or_garbled_provider_is_asked_again(api, agent):
    script = agent(ONLY, Reply(status=529), Reply(raw=b"<html>Bad gateway</html>"), "Done.")

    assert (api.run()["reply"], len(script.asked)) == ("Done.", 3)


@on_sqlite
@pytest.mark.parametrize(
    "body",
    [
        b"{}",
        b'{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}',
        b"[1]",
        b'{"choices": null, "content": null}',
        b'{"choices": [null], "content": [null]}',
        b'{"choices": 5, "content": [{"type": "text", "text": 5}], "usage": {}}',
        pytest.param(b"[" * 5000, id="deep"),
    ],
)
def test_a_success_that_holds_no_answer_is_asked_again(api, agent, body):
    script = agent(ONLY, Reply(raw=body), "Done.")

    assert (api.run()["reply"], len(script.asked)) == ("Done.", 2)


@on_sqlite
@pytest.mark.parametrize("provider", ["openai"])
def test_an_answer_with_no_usage_counts(api, agent):
    choice = (
        b'{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hi"}}'
    )
    head = b'"id": "a", "object": "chat.completion", "created": 1, "model": "m"'
    agent(ONLY, Reply(raw=b'{%s, "choices": [%s], "usage": null}' % (head, choice)))

    assert api.run()["reply"] == "Hi"


@on_sqlite
def test_an_empty_result_is_sent_as_a_placeholder(api, agent):
    script = agent(ONLY, call("ls"), "Done.")

    assert api.run()["reply"] == "Done."
    assert script.asked[1].results_of("ls") == ["(empty)"]


@on_sqlite
def test_retry_after_is_obeyed(api, agent):
    agent(ONLY, Reply(status=429, headers={"retry-after": "2"}), "Done.")

    opened, answered = api.events(api.run()["id"], "triggered", "assistant_message")

    waited = datetime.fromisoformat(answered["at"]) - datetime.fromisoformat(opened["at"])
    assert waited.total_seconds() >= 2


@on_sqlite
def test_a_refused_request_is_not_repeated_and_its_key_stays_secret(api, agent):
    api.set_secrets(llm="sk-very-secret")
    script = agent(
        ONLY, Reply("Bad key sk-very-secret", status=401), model={"api_key": {"secret": "llm"}}
    )

    session = api.run()

    assert (session["status"], session["error"]["code"], len(script.asked)) == (
        "failed",
        "turn-error",
        1,
    )
    assert "401" in session["error"]["reason"] and "Bad key [secret]" in session["error"]["reason"]
    assert "sk-very-secret" in str(script.asked[0].headers)
    assert "sk-very-secret" not in api.server.output


def test_a_models_failure_takes_on_error(api, agent):
    agent({"work": {"on_error": "mend"}, "mend": {"run": ""}}, Reply(status=400))

    assert api.run()["state"] == "mend"


@on_sqlite
@pytest.mark.parametrize("provider", ["openai"])
def test_an_exhausted_quota_is_not_waited_for(api, agent):
    body = b'{"error": {"type": "insufficient_quota", "code": "insufficient_quota"}}'
    script = agent(ONLY, Reply(status=429, raw=body))

    assert (api.run()["status"], len(script.asked)) == ("failed", 1)


@on_sqlite
def test_the_operators_key_never_goes_to_a_server_that_an_environment_names(api, agent):
    script = agent(ONLY, "Done.")

    api.run()

    assert "the-operators-own-key" not in str(script.asked[0].headers)


def test_no_call_of_a_truncated_answer_runs(api, agent):
    script = agent(
        ONLY,
        Reply("Half a", WRITE.calls, ending="truncated"),
        Reply("And ha", ending="truncated"),
        "Whole.",
    )

    session = api.run()

    assert (session["reply"], api.events(session["id"], "file_changed")) == ("Whole.", [])
    assert "cut off" in script.asked[1].results_of("write_file")[0]
    assert "cut off" in script.asked[2].results_of("archmax_note")[-1]


@pytest.mark.parametrize("provider", ["openai"])
@pytest.mark.parametrize(
    "arguments", ['{"file_path": "b", "con', "[1]", '{"limit": 1e999}', "[" * 5000]
)
def test_broken_arguments_run_nothing_and_are_never_replayed(api, agent, arguments):
    script = agent(ONLY, Reply(calls=[*WRITE.calls, ("read_file", arguments)]), "Done.")

    session = api.run()

    assert (session["status"], api.events(session["id"], "file_changed")) == ("completed", [])
    assert ("read_file", {}) in script.asked[1].calls.values()
    assert "the call was not run" in script.asked[1].results_of("read_file")[0]


@on_sqlite
def test_arguments_off_the_schema_are_answered_with_what_is_wrong(api, agent):
    script = agent(
        ONLY,
        together(call("write_file", file_path="a", contents="x"), call("ls", path=None)),
        "Done.",
    )

    api.run()

    [answer] = script.asked[1].results_of("write_file")
    assert "content: Field required" in answer and "contents: Extra inputs" in answer
    assert "Error" not in script.asked[1].results_of("ls")[0]


@on_sqlite
@pytest.mark.parametrize(
    "bad", [call("write_file"), Reply("x", ending="truncated")], ids=["malformed", "truncated"]
)
def test_bad_answers_in_a_row_fail_the_state(api, agent, bad):
    script = agent(ONLY, *[bad] * 10)

    session = api.run()

    assert (session["status"], len(script.asked)) == ("rejected", 4)
    assert "cut off or malformed" in session["error"]["reason"]


@on_sqlite
def test_a_refusal_fails_the_state(api, agent):
    agent(ONLY, Reply("No.", WRITE.calls, ending="refused"))

    session = api.run()

    assert (
        "refused to answer" in session["error"]["reason"],
        api.events(session["id"], "file_changed"),
    ) == (True, [])


@on_sqlite
@pytest.mark.parametrize("id", ["call_0", "not an id!"])
def test_repeated_or_odd_call_ids_do_not_spoil_the_conversation(api, agent, id):
    twice = Reply(calls=WRITE.calls * 2, call_id=id)
    script = agent(ONLY, twice, twice, "Done.")

    assert api.run()["reply"] == "Done."
    assert len(script.asked[2].results_of("write_file")) == 4


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply(), ""),
        (Reply("a\0b\ud800"), "a\ufffdb\ufffd"),
        (Reply("Done.", ending="novel"), "Done."),
    ],
)
def test_an_empty_unsafe_or_unusual_answer_ends_the_turn_soundly(api, agent, reply, text):
    agent(ONLY, reply, "Next.")

    session = api.run(message="Hi.")

    assert (session["status"], session["reply"]) == ("completed", text)
    assert api.say(session["id"], message="More.")["reply"] == "Next."


@on_sqlite
@pytest.mark.parametrize("provider", ["anthropic"])
def test_a_paused_answer_goes_on_and_the_prompt_is_cached_as_set(api, agent):
    script = agent(
        ONLY,
        Reply("So far", ending="pause_turn"),
        "Done.",
        settings={"prompt_cache": {"ttl": "1h"}},
    )

    assert api.run()["reply"] == "Done."
    assert script.asked[0].body["system"][0]["cache_control"]["type"] == "ephemeral"
