"""Finds who carries out each kind of action."""

from collections.abc import Mapping

from hookline.core import clock
from hookline.core.actions import (
    Action,
    ActionFailed,
    Asker,
    Download,
    HarnessUse,
    HookUse,
    Lookup,
    MemoryUse,
    MountUse,
    Prepared,
    Result,
    Share,
    ToolSpec,
    ToolUse,
)
from hookline.core.errors import Invalid, NotFound
from hookline.core.values import to_json
from hookline.definitions import agents
from hookline.services.harnesses import read_harnesses
from hookline.services.secrets import Secrets
from hookline.store.store import Store
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.storage.mounted import Mounted
from hookline_deployments.versions.version import Version
from hookline_runtime.harness.host import HarnessHost
from hookline_runtime.machine.transcript import overview


class Outside:
    def __init__(
        self, store: Store, toolbox: Toolbox, secrets: Secrets, public_url: str | None
    ) -> None:
        self._mounted = Mounted(secrets)
        self._public_url = public_url
        self._store = store
        self._toolbox = toolbox
        self._host = HarnessHost(read_harnesses(secrets.variables))

    async def close(self) -> None:
        await self._host.close()

    async def describe(self, version: Version, granted: Mapping[str, str | None]) -> list[ToolSpec]:
        connections = {tool: connection for tool, connection in granted.items() if connection}
        return await self._toolbox.describe(version, granted, connections)

    async def prepare(self, version: Version, action: Action, asker: Asker) -> Prepared:
        match action:
            case ToolUse() | HookUse() | Download():
                return await self._toolbox.prepare(version, action, asker)
            case Lookup(id, incarnation):
                return Prepared(
                    lambda _: self._look_up(asker.environment, id, incarnation), f"Read {id}"
                )
            case HarnessUse():
                return self._host.prepare(action)
            case MountUse():
                return self._mounted.prepare(version, action)
            case MemoryUse(operation):
                return Prepared(lambda _: self._remember(asker, action), f"Memory: {operation}")
            case Share(name):
                # No write: a link whose step is lost was told to nobody, and merely expires.
                return Prepared(lambda _: self._share(asker.session, action), f"Share {name}")

    async def _remember(self, asker: Asker, use: MemoryUse) -> Result:
        if not (agent := agents.name_in(asker.workflow)):
            raise ActionFailed("only an agent in agents/ has a memory")
        memory = self._store.memory_of(asker.environment, agent)
        if use.operation == "list":
            return Result(to_json(await memory.keys()))
        key = use.plain_key if use.plain_key and await memory.get(use.plain_key) else use.key
        if use.operation == "get":
            found = await memory.get(key)
            return Result(found.value if found else "Nothing is remembered under this key.")
        try:
            await memory.set(key, use.value if use.operation == "set" else None)
        except Invalid as limit:
            raise ActionFailed(str(limit)) from None
        return Result()

    async def _share(self, session: str, share: Share) -> Result:
        if not self._public_url:
            raise ActionFailed(
                "no address is known for the link. Set HOOKLINE_PUBLIC_URL to the gateway's."
            )
        expires_at = clock.now() + share.lifetime
        token = await self._store.shares.create(session, share.name, share.content, expires_at)
        url = f"{self._public_url}/files/{token}"
        return Result(to_json({"url": url, "expires_at": clock.rfc3339(expires_at)}))

    async def _look_up(self, environment: str, id: str, incarnation: str) -> Result:
        sessions = self._store.sessions
        try:
            session = (await sessions.get(environment, id)).session
        except NotFound as missing:
            raise ActionFailed(str(missing)) from None
        if session.incarnation != incarnation:
            raise ActionFailed(f"the session {id} has been purged, and another now has its key")
        log = await sessions.events(id, after=0, limit=session.snapshot.seq)
        return Result(to_json(overview(session, list(log.values()))))
