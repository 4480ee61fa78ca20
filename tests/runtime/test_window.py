"""Large results and long conversations stay within a model's window."""

import json
import re

from tests.support.marks import on_openai, on_sqlite
from tests.support.models import Reply, call

pytestmark = on_sqlite

ONLY = {"work": {}}
SMALL = {"context_window": 12_000, "max_output_tokens": 1000}


def size(asked):
    return len(json.dumps(asked.body))


@on_openai
def test_a_large_result_goes_to_a_file_of_which_every_part_can_be_read(api, agent):
    whole = Reply(calls=call("archmax_get_variables", name="big").calls, call_id="big")
    path = "large_tool_results/big"
    end, too_much = call("read_file", file_path=path, offset=250), call("read_file", file_path=path)
    script = agent(ONLY, whole, end, too_much, "Done.")

    api.run(variables={"big": "x" * 500_000 + "THE END"})

    [notice] = script.asked[1].results_of("archmax_get_variables")
    tail, cut = script.asked[3].results_of("read_file")
    assert (len(notice) < 2000, path in notice, "THE END" in tail) == (True, True, True)
    assert len(cut) < 61_000 and "Ask for fewer lines" in cut


def test_a_long_conversation_moves_to_files_that_the_model_can_search(api, agent):
    search = call("grep", pattern="word-0 ", path="conversation_history", output_mode="count")
    script = agent(ONLY, *[call("ls"), "Noted."] * 12, search, "Found.", model=SMALL)

    id = api.run(message="word-0 " + "a" * 5000)["id"]
    for number in range(1, 13):
        session = api.say(id, message=f"word-{number} " + "a" * 5000)

    assert (session["reply"], max(map(size, script.asked)) < 11_000 * 3.3) == ("Found.", True)
    last = script.asked[-1]
    assert last.users[-1].startswith("word-12 ") and "word-0 " not in "".join(last.users)
    assert "conversation_history/" in last.results_of("archmax_note")[0]
    assert re.fullmatch(r"/conversation_history/\d+\.md:1", last.results_of("grep")[0])


@on_openai
def test_one_message_longer_than_the_window_is_cut_and_kept_whole_in_a_file(api, agent):
    search = call("grep", pattern="THE END", path="conversation_history", output_mode="count")
    script = agent(ONLY, search, "Done.", model=SMALL)

    api.run(message="é" * 200_000 + " THE END")

    assert len(script.asked[0].users[0].encode()) < 33_000
    assert script.asked[1].results_of("grep")[0].endswith(":1")


def test_a_request_that_the_provider_finds_too_long_is_sent_again_shorter(api, agent):
    refusal = Reply("This model's maximum context length is 8192 tokens.", status=400)
    script = agent(ONLY, "One.", "Two.", refusal, "Three.")
    id = api.run(message="a" * 20_000)["id"]
    api.say(id, message="b" * 20_000)

    assert api.say(id, message="Go on")["reply"] == "Three."
    assert size(script.asked[3]) < size(script.asked[2]) * 0.7


@on_openai
def test_a_model_that_can_read_nothing_fails_the_turn(api, agent):
    script = agent(ONLY, *[Reply("prompt is too long", status=400)] * 20)

    session = api.run(message="a" * 20_000)

    assert (session["status"], len(script.asked) < 8) == ("failed", True)
