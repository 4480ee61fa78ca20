"""Listing agents, and reading and editing what they remember."""

from hookline.core.errors import NotFound
from hookline.core.texts import excerpt
from hookline.definitions import agents
from hookline.definitions.reading.problems import suggest
from hookline.store.environments.memories import Memory
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Paging, Slicing, TheGateway, Who
from hookline_gateway.gateway import Gateway

router = api_router("agents")


class Agent(views.View):
    name: str
    id: str | None
    model: str
    tools: list[str]


class MemoryEntry(views.View):
    key: str
    value: str
    updated_at: views.Instant


class MemoryRequest(views.Body):
    value: str


@router.get("/agents")
@needs("viewer")
async def list_agents(part: Slicing, version: Current) -> views.Page[Agent]:
    """The current version's agents."""
    items = []
    for name, id in version.agent_ids.items():
        workflow = version.agents[agents.slug_of(name)].workflow
        tools = list(dict.fromkeys(grant.tool for grant in workflow.tool_grants))
        model = workflow.model_of(workflow.states[agents.STATE])
        items.append(Agent(name=name, id=id, model=model, tools=tools))
    return part.of(items)


@router.get("/agents/{name}/memory")
@needs("operator")
async def list_memory(
    name: str, gateway: TheGateway, version: Current, window: Paging
) -> views.Page[MemoryEntry]:
    """What an agent remembers, in the order of the keys."""
    found = await _memory(gateway, version, name).page(window.cursor or "", window.limit + 1)
    items = [MemoryEntry.model_validate(each) for each in found[: window.limit]]
    return views.Page(items=items, next=items[-1].key if found[window.limit :] else None)


@router.get("/agents/{name}/memory/{key:path}")
@needs("operator")
async def get_memory(name: str, key: str, gateway: TheGateway, version: Current) -> MemoryEntry:
    """What an agent remembers under one key."""
    if not (found := await _memory(gateway, version, name).get(key)):
        raise NotFound(f"{name} remembers nothing under {excerpt(key)!r}")
    return MemoryEntry.model_validate(found)


@router.put("/agents/{name}/memory/{key:path}")
@needs("operator")
async def set_memory(
    name: str, key: str, body: MemoryRequest, gateway: TheGateway, version: Current, who: Who
) -> MemoryEntry:
    """Sets what an agent remembers under one key."""
    await _memory(gateway, version, name).set(key, body.value, who)
    return await get_memory(name, key, gateway, version)


@router.delete("/agents/{name}/memory/{key:path}")
@needs("operator")
async def delete_memory(
    name: str, key: str, gateway: TheGateway, version: Current, who: Who
) -> MemoryEntry:
    """Makes an agent forget one key, and answers with what was removed."""
    removed = await get_memory(name, key, gateway, version)
    await _memory(gateway, version, name).set(key, None, who)
    return removed


def _memory(gateway: Gateway, version: Version, given: str) -> Memory:
    for name, id in version.agent_ids.items():
        if given in (name, id):
            return gateway.store.memory_of(version.environment, name)
    raise NotFound(f"there is no agent {excerpt(given)!r}. {suggest(given, version.agent_ids)}")
