"""One attempt of a coding agent: its worktree, its process and its reply."""

import asyncio
import re
from weakref import WeakValueDictionary

from hookline.core.actions import HarnessEnd, HarnessUse, Prepared, Result
from hookline.core.errors import Invalid
from hookline.core.values import to_json
from hookline.services.harnesses import Harnesses
from hookline.services.http.redaction import Redactor
from hookline_runtime.harness.commands import MAX_OUTPUT, Ran, run_command
from hookline_runtime.harness.worktrees import GitFailed, Worktrees

AT_ONCE = 32
"""For all the runs of one process."""
SHOWN_ERRORS = 500

_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


class HarnessHost:
    def __init__(self, harnesses: Harnesses) -> None:
        self._harnesses = harnesses
        self._worktrees = Worktrees(harnesses.directory, harnesses.variables)
        self._room = asyncio.Semaphore(AT_ONCE)
        self._occupied = WeakValueDictionary[str, asyncio.Lock]()
        self._attempts: set[asyncio.Task[HarnessEnd]] = set()
        secrets = (v for k, v in harnesses.variables.items() if _SECRET.search(k) and len(v) >= 8)
        self._redactor = Redactor(dict.fromkeys(secrets))

    def prepare(self, use: HarnessUse) -> Prepared:
        """No write: like a model call, one that a crash cuts off is made again."""

        async def send(_: str) -> Result:
            attempt = asyncio.create_task(self._attempt(use))
            self._attempts.add(attempt)
            attempt.add_done_callback(self._attempts.discard)
            try:
                return Result(to_json(await asyncio.shield(attempt)))
            finally:
                # Once only, so that nothing cuts its cleaning up short.
                attempt.cancel()

        return Prepared(send, f"Run {use.harness}")

    async def close(self) -> None:
        await asyncio.gather(*self._attempts, return_exceptions=True)

    async def _attempt(self, use: HarnessUse) -> HarnessEnd:
        try:
            command, input = self._harnesses.command(use.harness, use.prompt)
        except Invalid as refusal:
            return HarnessEnd(str(refusal), "no-harness")
        directory, variables = self._harnesses.directory, self._harnesses.variables
        async with self._room:
            if not (name := use.worktree):
                return self._ending(await run_command(command, directory, variables, input))
            async with self._occupied.setdefault(name, asyncio.Lock()):
                try:
                    directory = await self._worktrees.open(name)
                    end = self._ending(await run_command(command, directory, variables, input))
                except GitFailed as failure:
                    needs = "isolation: 'worktree' needs a git repository with a commit"
                    return HarnessEnd(f"{needs} in {directory}: {failure}", "no-worktree")
                finally:
                    kept = await self._worktrees.close(name)
        end.kept = str(kept) if kept else None
        return end

    def _ending(self, ran: Ran) -> HarnessEnd:
        output, errors = (self._redactor.text(each.decode(errors="replace")) for each in ran[1:])
        if ran.status:
            how = f"signal {-ran.status}" if ran.status < 0 else f"status {ran.status}"
            said = (errors.strip() or output.strip())[-SHOWN_ERRORS:]
            return HarnessEnd(f"it ended with {how}: {said}".rstrip(": "), "harness-failed")
        if len(ran.output) > MAX_OUTPUT:
            return HarnessEnd(f"its reply is longer than {MAX_OUTPUT:,} bytes", "harness-failed")
        return HarnessEnd(output.strip())
