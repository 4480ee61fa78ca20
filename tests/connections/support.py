"""A toolbox with an environment, called as the runtime calls it."""

import asyncio
import json

from hookline.core.actions import Asker, ToolUse
from hookline.services.secrets import Secrets
from hookline_deployments.connections.toolbox import Toolbox
from tests.definitions.support import CONFIG, MODELS, read

ASKER = Asker("default", "main", "ses_1", "start")
KEY = "key-1"
SECRET = "s3cr3t/Va+lue=="
BEARER = {"bearer": {"secret": "api"}}


def files_of(connections, files=None):
    return {CONFIG: {"models": MODELS, "connections": connections}} | (files or {})


def http(server, path="", **keys):
    return {"type": "http", "base_url": getattr(server, "url", server) + path} | keys


class Bench:
    def __init__(self, connections=None, files=None, allow="", secret=SECRET):
        self.version = read(files_of(connections or {}, files))
        assert [str(p) for p in self.version.problems if p.severity != "warning"] == []
        self.variables = {"HOOKLINE_ALLOW_HOSTS": allow, "HOOKLINE_SECRET_API": secret}
        self.toolbox = Toolbox(Secrets(self.variables))

    async def prepare(self, tool, connection=None, /, **arguments):
        use = ToolUse(tool, arguments, connection) if isinstance(tool, str) else tool
        return await self.toolbox.prepare(self.version, use, ASKER)

    async def send(self, tool, connection=None, /, **arguments):
        return await (await self.prepare(tool, connection, **arguments)).send(KEY)

    async def call(self, tool, connection=None, /, **arguments):
        return (await self.send(tool, connection, **arguments)).text

    async def rest(self, method, url, connection="api", **arguments):
        arguments |= {"method": method, "url": url}
        return json.loads(await self.call("rest__request", connection, **arguments))

    async def describe(self, *names, **connections):
        specs = await self.toolbox.describe(self.version, names, connections)
        return {spec.name: spec for spec in specs}

    async def listing(self):
        return await self.toolbox.listing(self.version)


async def eventually(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
