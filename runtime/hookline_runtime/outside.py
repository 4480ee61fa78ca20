"""Finds who carries out each kind of action."""

from collections.abc import Mapping

from hookline.core.actions import (
    Action,
    ActionFailed,
    Asker,
    Download,
    HookUse,
    Lookup,
    Prepared,
    Result,
    ToolSpec,
    ToolUse,
)
from hookline.core.errors import NotFound
from hookline.core.values import to_json
from hookline.store.store import Store
from hookline_deployments.toolbox import Toolbox
from hookline_deployments.version import Version
from hookline_runtime.machine.transcript import overview


class Outside:
    def __init__(self, store: Store, toolbox: Toolbox, public_url: str | None) -> None:
        self._public_url = public_url
        self._store = store
        self._toolbox = toolbox

    async def describe(self, version: Version, granted: Mapping[str, str | None]) -> list[ToolSpec]:
        connections = {tool: connection for tool, connection in granted.items() if connection}
        return await self._toolbox.describe(version, granted, connections)

    async def prepare(self, version: Version, action: Action, asker: Asker) -> Prepared:
        match action:
            case ToolUse() | HookUse() | Download():
                return await self._toolbox.prepare(version, action, asker)
            case Lookup(id):
                return Prepared(lambda _: self._look_up(asker.environment, id), f"Read {id}")
        raise ActionFailed("this release cannot do that")

    async def _look_up(self, environment: str, id: str) -> Result:
        sessions = self._store.sessions
        try:
            session = (await sessions.get(environment, id)).session
        except NotFound as missing:
            raise ActionFailed(str(missing)) from None
        log = await sessions.events(id, after=0, limit=session.snapshot.seq)
        return Result(to_json(overview(session, list(log.values()))))
