"""Performs the effects of one step of a script."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from hookline.core.cues import Load, Returned, Threw
from hookline.core.errors import Invalid
from hookline.core.events import Event, Failure, Launched
from hookline.core.ids import child_id, root_of
from hookline.core.launches import Launch
from hookline.core.sessions import Session
from hookline.core.snapshots import File
from hookline.definitions import agents, ready
from hookline.definitions.reading.problems import suggest
from hookline.definitions.script_files import SUFFIXES, read_script
from hookline.services.sandbox.orchestration.interpreter import Crashed
from hookline_deployments.versions.script_paths import read_within
from hookline_deployments.versions.version import Version
from hookline_runtime.effects import Delegation, ModelUnusable
from hookline_runtime.performing.children import start_child
from hookline_runtime.performing.replays import Replay, precedents_in, with_older
from hookline_runtime.privacy.shield import Shield
from hookline_runtime.resources import Resources
from hookline_runtime.script.effects import Doomed, Precedents, Run

MAX_ORIGINS = 20


class ScriptPerformer:
    def __init__(
        self,
        resources: Resources,
        version: Version,
        session: Session,
        working: Session,
        shield: Shield,
        recall_forgotten: Callable[[], Awaitable[None]],
    ) -> None:
        self._recall_forgotten = recall_forgotten
        self._resources = resources
        self._sessions = resources.store.sessions
        self._version = version
        self._session = session
        self._working = working
        self._shield = shield

    async def prepare(self, seq: int) -> Launched:
        [launched] = await self._events(seq - 1, seq)
        assert isinstance(launched, Launched)
        if self._resources.privacy and (origin := launched.asked.resumes):
            await self._resources.store.tokens.copy(root_of(origin.session), self._session.id)
        await self._shield.learn(launched.asked.args)
        await self._recall_forgotten()
        return launched

    async def catch_up(self, launched: int) -> Run:
        async with self._resources.replays.room:
            # A process may be killed from outside, but not twice running.
            for _ in range(2):
                with suppress(Crashed):
                    return await self._catch_up(launched)
        raise Doomed(Failure("script-failed", "the script crashed its interpreter"))

    async def find_script(self, load: Load, launched: Launched) -> tuple[str, str]:
        root, parent = self._resources.script_root, launched.asked.path
        if not load.is_path:
            return load.ref, await self._named(load.ref)
        if root and parent:
            here = Path(parent).parent
            return load.ref, await asyncio.to_thread(read_within, here / load.ref, root, here)
        path = posixpath.normpath(posixpath.join("workflows", self._session.workflow, load.ref))
        if not (path.endswith(SUFFIXES) and (source := self._version.folder.text(path))):
            raise Invalid(f"the environment has no script {path}")
        return path, source

    def check_model(self, agent: str) -> None:
        version, workflow = self._version, self._version.runnables[agent].workflow
        name = workflow.model_of(workflow.states[agents.STATE])
        if not (model := version.config.models.get(name)):
            advice = f"a model named {name!r} in hookline.yaml, --model PROVIDER/NAME or --harness"
            raise Doomed(Failure("no-model", f"agent() needs a back end: {advice}"))
        try:
            self._resources.models.key_of(model, version.environment)
        except ModelUnusable as missing:
            raise Doomed(Failure("no-model", str(missing))) from None

    async def start_child(self, delegation: Delegation) -> str:
        working = self._working
        working.snapshot.children += 1
        child = child_id(working.id, working.snapshot.children)
        await start_child(working, child, delegation, self._read_file)
        return child

    async def cancel_children(self, children: list[str], by: str) -> None:
        # One that this very step has started is not in the store, and never will be.
        changes = self._working.changes
        changes.births = [born for born in changes.births if born.firing.session not in children]
        await self._sessions.cancel_children(children, by)

    async def mask(self, text: str) -> str:
        return await self._shield.mask(text)

    async def _catch_up(self, launched: int) -> Run:
        session, replays = self._session, self._resources.replays
        key = session.incarnation, session.snapshot.turn
        committed = session.snapshot.seq - len(session.changes.events)
        replay = replays.take(key) or await self._new_replay(launched)
        try:
            await replay.advance(await self._events(replay.seq, committed))
        except BaseException:
            replay.close()
            raise
        if any(isinstance(cue, Returned | Threw) for cue in replay.run.cues[-1:]):
            replay.close()
        else:
            replays.keep(key, replay)
        return replay.run

    async def _new_replay(self, seq: int) -> Replay:
        [launched] = await self._events(seq - 1, seq)
        assert isinstance(launched, Launched)
        asked = launched.asked
        bundle = self._version.runnables[self._session.workflow]
        script = read_script(asked.source) if asked.source else bundle.script
        assert script
        return Replay(seq, launched, script, await self._precedents(asked))

    async def _precedents(self, asked: Launch) -> Precedents:
        """A run that ended early has not copied all that it was resumed from."""
        known, origin = Precedents(), asked.resumes
        for _ in range(MAX_ORIGINS):
            if origin is None:
                break
            length = origin.last - origin.first
            log = await self._sessions.events(origin.session, after=origin.first, limit=length)
            older = precedents_in(log.values(), with_failures=not asked.rerun_failures)
            known = with_older(known, older)
            origin = next((e.asked.resumes for e in log.values() if isinstance(e, Launched)), None)
        return known

    async def _events(self, after: int, last: int) -> list[Event]:
        log, wanted = self._session.log, range(after + 1, last + 1)
        if not all(seq in log for seq in wanted):
            log = await self._sessions.events(self._session.id, after=after, limit=len(wanted))
        return [log[seq] for seq in wanted]

    async def _named(self, name: str) -> str:
        bundles, root = self._version.bundles, self._resources.script_root
        if bundle := bundles.get(name):
            if not bundle.script:
                raise Invalid(f"it is a {bundle.kind}, and only a script can run inside another")
            return bundle.script.source
        if root and (file := root / "workflows" / f"{name}.mjs").is_file():
            return await asyncio.to_thread(read_within, file, root)
        if source := ready.source_of(name):
            return source
        known = [*(slug for slug, bundle in bundles.items() if bundle.script), *ready.NAMES]
        raise Invalid(f"there is no such script. {suggest(name, known)}")

    async def _read_file(self, file: File) -> bytes:
        return await self._sessions.content(self._session.id, file.digest)
