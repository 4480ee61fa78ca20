"""An agent's memory. None of these takes an agent's name: the session says whose it is."""

from hookline.core.actions import MemoryUse
from hookline.definitions.governance.tool_names import MEMORY_TOOLS
from hookline_runtime.machine.tools.tool import Caller, Tool


class ListKeys(Tool):
    """List the keys in your memory, which lasts from one task to the next."""

    tool_name = MEMORY_TOOLS[0]

    async def run(self, caller: Caller) -> str:
        return (await caller.context.effects.perform(MemoryUse("list"))).text


class Get(Tool):
    """Read what you remember under a key."""

    tool_name = MEMORY_TOOLS[1]

    key: str

    async def run(self, caller: Caller) -> str:
        return (await caller.context.effects.perform(MemoryUse("get", self.key))).text


class Set(Tool):
    """Remember a text under a key, for later tasks. No other agent can read it."""

    tool_name = MEMORY_TOOLS[2]

    key: str
    value: str

    async def run(self, caller: Caller) -> str:
        await caller.context.effects.perform(MemoryUse("set", self.key, self.value))
        return "Remembered."


class Delete(Tool):
    """Forget a key."""

    tool_name = MEMORY_TOOLS[3]

    key: str

    async def run(self, caller: Caller) -> str:
        await caller.context.effects.perform(MemoryUse("delete", self.key))
        return "Forgotten."
