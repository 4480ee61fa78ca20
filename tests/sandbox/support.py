"""Runs scripts in a real sandbox, with a host that notes their calls."""

import asyncio
import json

from hookline.core.scripts import Limits, Script, ToolReply
from hookline.services.sandbox.runs import Sandbox

LIMITS = Limits(milliseconds=15_000, memory=64 << 20, calls=256, output=4000)
# This outlasts a slice, and so gets a process of its own.
HEAVY = "for (let i = 0; i < 6e6; i++);"
# With this word in it, a script gets an interpreter of its own.
PRIVATE = "// globalThis\n"


class Echo:
    """Answers each call with its arguments, and fails the tool `fail`."""

    def __init__(self):
        self.batches = []

    async def __call__(self, calls):
        self.batches.append(calls)
        return [ToolReply(name != "fail", json.dumps(arguments)) for name, arguments in calls]


class Bench:
    def __init__(self, runner):
        self.sandbox, self.wait, self.host = Sandbox(), runner.run, Echo()
        self.records = []

    async def start(self, kind, source, input=None, *, host=None, seed=1, now=lambda: 0, **more):
        limits = LIMITS._replace(**{name: more.pop(name) for name in more.keys() & Limits._fields})
        script = Script(kind, source, input or {}, limits, **more)
        return await self.sandbox.run(script, host or self.host, seed=seed, now=now)

    def run(self, *arguments, **options):
        return self.wait(self.start(*arguments, **options))

    def evaluate(self, source, input=None, **options):
        """Runs `source` after the evaluations so far."""
        outcome = self.run("eval", source, input, earlier=tuple(self.records), **options)
        self.records += filter(None, [outcome.record])
        return outcome


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
