"""Bringing a script to where its log says that it is.

A replay is only ever given what is committed, so one that is kept from the last step is never
wrong: it is at worst behind. Without one, the script runs again from its top.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable

from hookline.core.cues import Call, Threw
from hookline.core.events import (
    AgentCalled,
    AgentEnded,
    ChildStarted,
    Event,
    Failure,
    Launched,
    ScriptLoaded,
)
from hookline.definitions.script_files import ScriptFile, read_script
from hookline.services.sandbox.orchestration.interpreter import Interpreter
from hookline_runtime.script.effects import Doomed, Precedent, Precedents, Request, Run
from hookline_runtime.script.prompts import PROFILES, key_of

AT_ONCE = 16
KEPT = 32
KEPT_SECONDS = 60

Key = tuple[str, int]
"""A session's incarnation and turn."""

_STRAYED = (
    "the script did something else when it was replayed. "
    "`hookline sessions resume` runs it again with the results that it has"
)


class Replay:
    def __init__(self, seq: int, launched: Launched, script: ScriptFile, known: Precedents) -> None:
        self.seq = seq
        """How much of the log it has been given."""
        self.run = Run(launched)
        self._known = known
        self._seen = Counter[str]()
        self._interpreter = Interpreter(list(PROFILES))
        self._interpreter.start(script.function, launched.asked.args, launched.budget)

    async def advance(self, events: list[Event]) -> None:
        run = self.run
        self.seq += len(events)
        for event in events:
            self._give(event)
        for cue in await self._interpreter.run():
            run.cues.append(cue)
            if isinstance(cue, Call):
                self._seen[key := key_of(cue)] += 1
                run.requests[cue.id] = Request(cue, key, self._known.get((key, self._seen[key])))
        for event in events:
            if isinstance(event, AgentCalled):
                if (request := run.requests.get(event.agent)) is None or request.key != event.key:
                    # A limit that it has run into says more.
                    thrown = (cue.message for cue in run.cues[-1:] if isinstance(cue, Threw))
                    raise Doomed(Failure("script-failed", next(thrown, _STRAYED)))
            elif isinstance(event, AgentEnded):
                del run.requests[event.agent]

    def close(self) -> None:
        self._interpreter.close()

    def _give(self, event: Event) -> None:
        interpreter = self._interpreter
        if isinstance(event, AgentEnded) and event.status == "refused":
            interpreter.reject(event.agent, event.reason or "", event.tokens)
        elif isinstance(event, AgentEnded):
            interpreter.resolve(event.agent, event.result, event.tokens)
        elif isinstance(event, ScriptLoaded) and event.source:
            interpreter.load(event.request, read_script(event.source).function, event.name)
        elif isinstance(event, ScriptLoaded):
            interpreter.reject(event.request, event.error or "")


class Replays:
    """Those of the scripts that have lately taken a step in this process."""

    def __init__(self) -> None:
        self._kept: dict[Key, tuple[Replay, asyncio.TimerHandle]] = {}
        self.room = asyncio.Semaphore(AT_ONCE)

    def take(self, key: Key) -> Replay | None:
        """It is the taker's to keep or to close."""
        if key not in self._kept:
            return None
        replay, timer = self._kept.pop(key)
        timer.cancel()
        return replay

    def keep(self, key: Key, replay: Replay) -> None:
        self._drop(key)
        timer = asyncio.get_running_loop().call_later(KEPT_SECONDS, self._drop, key)
        self._kept[key] = replay, timer
        if len(self._kept) > KEPT:
            self._drop(next(iter(self._kept)))

    def close(self) -> None:
        for key in list(self._kept):
            self._drop(key)

    def _drop(self, key: Key) -> None:
        if replay := self.take(key):
            replay.close()


def precedents_in(log: Iterable[Event], *, with_failures: bool) -> Precedents:
    """`log` is that of one run."""
    seen, calls, results = Counter[str](), {}, {}
    attempts = defaultdict[str, list[str]](list)
    for event in log:
        if isinstance(event, AgentCalled):
            seen[event.key] += 1
            calls[event.agent] = event.key, seen[event.key]
            attempts[event.agent] += event.earlier_attempts
        elif isinstance(event, ChildStarted) and event.agent:
            attempts[event.agent].append(event.child)
        elif isinstance(event, AgentEnded) and event.status in ("done", "cached", "error"):
            results[event.agent] = event
    if not with_failures:
        # A failure that was itself replayed has kept its reason.
        results = {agent: event for agent, event in results.items() if event.reason is None}
    ranks = {agent: rank for rank, agent in enumerate(results)}
    return {
        call: Precedent(results.get(agent), ranks.get(agent, 0), attempts[agent])
        for agent, call in calls.items()
    }


def with_older(newer: Precedents, older: Precedents) -> Precedents:
    merged = dict(newer)
    for call, old in older.items():
        if not ((new := newer.get(call)) and new.ended):
            attempts = new.attempts if new else old.attempts
            merged[call] = Precedent(old.ended, len(newer) + old.rank, attempts)
    return merged
