"""The API over the runs that are kept here, served inside the command's own process.

So every command works on them as it does on a server's. What a server would also do is done here
around each request: the folder is published, and a run that has no process gets one.
"""

import asyncio
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack
from secrets import token_urlsafe
from typing import Any, TypeVar

import httpx2
import uvloop
from pydantic import SecretStr

from hookline.core.launches import Control
from hookline.core.snapshots import FINISHED
from hookline.services.secrets import DEFAULT_ENVIRONMENT, Secrets
from hookline.store.intake.stream import DirectStream
from hookline_cli.client.server import Client
from hookline_cli.local.store import local_user
from hookline_cli.runs import folder, worker
from hookline_cli.runs.environment import files_for, variables_for
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.drafts.drafts import Drafts
from hookline_deployments.versions.environments import Environments
from hookline_gateway.api.app import create_api
from hookline_gateway.gateway import Gateway
from hookline_runtime.machine.tools.built_in import own_tools
from hookline_runtime.privacy.shield import read_privacy

Result = TypeVar("Result")


class LocalClient(Client):
    def __init__(self, setup: folder.Setup, harnesses: list[str] | None = None) -> None:
        """`setup` is for the runs that it starts. Unless they are detached, it works on them."""
        super().__init__(DEFAULT_ENVIRONMENT)
        folder.prepare()
        self.url, self._key = "http://local", token_urlsafe()
        self._setup = setup
        self._variables = variables_for(setup, harnesses)
        read_privacy(self._variables)
        self._loop, self._stack = uvloop.new_event_loop(), AsyncExitStack()
        self._working: tuple[str, Future[None]] | None = None
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        try:
            self._call(self._open())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        try:
            if self._working:
                id, work = self._working
                # A run that is left unfinished stays as it is, for `resume`.
                self._store.signals.stopping = not self._call(self._has_finished(id))
                work.result()
        finally:
            self._call(self._stack.aclose())

    def is_abandoned(self, id: str) -> bool:
        if self._working and self._working[1].done():
            self._working[1].result()
        if not ((root := folder.root_of(id)) and (lock := folder.take(root))):
            return False
        lock.close()
        return not (folder.read_setup(root).is_detached or self._call(self._has_finished(root)))

    def _send(
        self, method: str, url: str, path: tuple[str, ...], **options: Any
    ) -> httpx2.Response:
        is_start = method == "POST" and path[-1] in ("sessions", "resume")
        if is_start or path[0] == "workflows":
            self._call(self._publish(files_for(self._setup, self._variables), self._setup.values))
        if path[0] == "sessions" and path[1:]:
            is_resume = path[-1] == "resume"
            is_stop = path[-1] == "control" and options["json"]["command"] == "stop"
            if (is_resume or is_stop) and self.is_abandoned(path[1]):
                self._call(self._halt(path[1], is_told=is_stop))
            self._revive(path[1], is_needed=is_resume)
        response = self._call(self._http.request(method, url, **options))
        if method == "POST" and response.is_success and path[-1] != "lint":
            answer = response.json()
            id = answer.get("session", answer["id"])
            if folder.root_of(id):
                self._revive(id, is_needed=True)
            else:
                self._begin(id)
        return response

    def _begin(self, id: str) -> None:
        if not (lock := folder.take(id, self._setup)):
            return
        if self._setup.is_detached:
            folder.detach(id, lock)
        else:
            self._stack.callback(lock.close)
            work = worker.work(self._store, self._variables, id)
            self._working = id, asyncio.run_coroutine_threadsafe(work, self._loop)

    def _revive(self, id: str, *, is_needed: bool) -> None:
        """Merely looking at a run that was killed in the foreground must not set it going."""
        if not ((root := folder.root_of(id)) and (lock := folder.take(root))):
            return
        with lock:
            is_wanted = is_needed or folder.read_setup(root).is_detached
            if is_wanted and not self._call(self._has_finished(root)):
                print(f"{root} had no process, so one was started.", file=sys.stderr)
                folder.detach(root, lock)

    async def _halt(self, id: str, *, is_told: bool) -> None:
        """Before it gets a process again, which would repeat the calls that were in flight."""
        sessions, who = self._store.sessions, local_user()
        if not is_told:
            stop = Control("stop", who.name, reason="it was resumed as another session")
            await sessions.steer(DEFAULT_ENVIRONMENT, id, stop, who)
        crew = (await sessions.get(DEFAULT_ENVIRONMENT, id)).session.snapshot.crew
        await sessions.cancel_children(list(crew), who.name)

    async def _open(self) -> None:
        self._store = store = await self._stack.enter_async_context(
            worker.open_runs(self._variables)
        )
        secrets = Secrets(self._variables)
        self._environments = environments = Environments(store.versions, secrets)
        await environments.refresh()
        if not environments.served():
            await self._publish({}, {})
        key, stream = SecretStr(self._key or ""), DirectStream(store.admission)
        drafts = Drafts(environments, store)
        gateway = Gateway(
            store,
            environments,
            drafts,
            stream,
            self.url,
            key,
            Toolbox(secrets),
            own_tools,
            None,
            None,
        )
        transport = httpx2.ASGITransport(create_api(gateway))
        self._http = httpx2.AsyncClient(transport=transport, trust_env=False)

    async def _publish(self, files: dict[str, bytes], values: dict[str, str]) -> None:
        version = await self._environments.prepare(DEFAULT_ENVIRONMENT, files, values)
        # A folder may hold only the models and agents for scripts that lie elsewhere.
        version.folder.report("workflows/").problems.clear()
        await self._environments.publish(version, local_user())

    async def _has_finished(self, id: str) -> bool:
        return await self._store.sessions.status(DEFAULT_ENVIRONMENT, id) in (None, *FINISHED)

    def _call(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
