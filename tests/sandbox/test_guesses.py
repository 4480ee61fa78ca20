"""A worker runs ahead on the usual replies, which no script and no host can tell."""

import asyncio
import json
from itertools import count

import pytest

from hookline.core.scripts import ToolReply
from hookline.services.sandbox.processes import Worker
from tests.sandbox.support import PRIVATE
from tests.support.files import flow

CALLS = """
    const seen = [];
    const note = (call) => call.then((text) => text, String).then((text) => seen.push(text));
    await note(tools.archmax_set_variables({ variables: { a: 1, b: 2 }, lock: true }));
    console.log(Date.now());
    await note(tools.archmax_advance({ to: "end", reason: "Done." }));
"""
USUAL = ["Set a, b (locked).", "Advanced to the state end."]


def play(bench, source, replies, now=lambda: 0, **limits):
    made, replies = [], iter(replies)

    async def host(calls):
        made.extend(calls)
        return [ToolReply(not (text := next(replies)).startswith("No"), text) for _ in calls]

    return bench.run("code", source, host=host, now=now, **limits), made


@pytest.mark.parametrize("tick", [0, 5])
@pytest.mark.parametrize(
    "replies", [USUAL, ["No.", USUAL[1]], [USUAL[0], "No."], ["Other.", "Other."]]
)
def test_a_script_does_what_it_would_do_unguessed(bench, replies, tick):
    source = CALLS + "await tools.archmax_set_variables({ variables: { seen, at: Date.now() } });"

    guessed, plain = (
        play(bench, place + source, [*replies, "Set seen, at."], count(0, tick).__next__)
        for place in ("", PRIVATE)
    )

    assert guessed == plain
    seen = [f"Error: {text}" if text == "No." else text for text in replies]
    assert guessed[1][2:] == [
        ("archmax_set_variables", {"variables": {"seen": seen, "at": 2 * tick}})
    ]


@pytest.mark.parametrize("milliseconds", [40, 15_000])
@pytest.mark.parametrize("then", ["await tools.pay()", "for (;;);", "throw Error('No')"])
def test_nothing_comes_of_a_wrong_guess(bench, then, milliseconds):
    source = f"if (await tools.archmax_advance({{ to: 'end' }}).catch(() => false)) {{ {then} }}"

    outcome, made = play(bench, source, ["No."], milliseconds=milliseconds)

    assert (outcome.error, made) == (None, [("archmax_advance", {"to": "end"})])


@pytest.mark.parametrize("calls", [4, 30])
def test_guessed_calls_use_up_the_time_limit(bench, calls):
    source = f"for (let n = 0; n < {calls}; n++) await tools.archmax_advance({{ to: 'end' }});"
    made = []

    async def host(batch):
        made.append(batch)
        await asyncio.sleep(seconds)
        return [ToolReply(True, USUAL[1])]

    seconds = 0
    assert bench.run("code", source, host=host).error is None
    made.clear()
    seconds = 0.4 / calls
    outcome = bench.run("code", source, host=host, milliseconds=250)

    assert outcome.error == "the script ran for more than 250 ms (settings.timeoutMs)"
    assert len(made) < calls


def test_the_usual_replies_take_one_request(bench, monkeypatch):
    asked, ask = [], Worker.ask
    monkeypatch.setattr(Worker, "ask", lambda *given: asked.append(given) or ask(*given))

    def requests():
        asked.clear()
        assert len(play(bench, CALLS, USUAL)[1]) == 2
        return len(asked)

    # A run that has been slow so far, as the first in a worker may be, does not guess.
    assert min(requests() for _ in range(5)) == 1


def test_the_usual_replies_are_the_servers(up):
    states = {"begin": {"run": CALLS + "console.log(seen);", "to": ["end"]}, "end": {"run": ""}}
    api = up(flow(states))

    events = api.get(f"/sessions/{api.run()['id']}/events")["items"]

    [logged] = (event["text"] for event in events if "text" in event)
    assert json.loads(logged.splitlines()[-1]) == USUAL
