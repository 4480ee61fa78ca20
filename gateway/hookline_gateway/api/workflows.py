"""Listing workflows, and setting whether they take new sessions."""

from typing import Any, Literal

from hookline.definitions import agents
from hookline.store.environments.admission_states import State
from hookline.store.sql.pages import Window
from hookline_deployments.routing.firings import find_workflow
from hookline_deployments.versions.version import Version
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Slicing, TheGateway, Who
from hookline_gateway.gateway import Gateway

router = api_router("workflows")


class Workflow(views.View):
    name: str
    id: str
    kind: Literal["machine", "pipeline", "script"]
    title: str | None
    """For a pipeline or a script, its description."""
    when_to_use: str | None
    triggers: list[str]
    inputs: dict[str, dict[str, Any]]
    """By trigger, the JSON Schema of the `variables` that it requires."""
    agents: list[str]
    admission: State
    unfinished: int | None
    """How many of its sessions are, counted up to 100,000. A caller is not told."""


class AdmissionRequest(views.Body):
    state: State


@router.get("/workflows")
@needs("viewer", "caller")
async def list_workflows(
    part: Slicing, gateway: TheGateway, version: Current, who: Who
) -> views.Page[Workflow]:
    """The current version's workflows."""
    await gateway.store.admission_states.refresh()
    items = [await _view(gateway, version, slug) for slug in version.bundles]
    if who.confined_to is not None:
        items = [item.model_copy(update={"unfinished": None}) for item in items]
    return part.of(items)


@router.get("/workflows/{slug}")
@needs("viewer")
async def get_workflow(slug: str, gateway: TheGateway, version: Current) -> Workflow:
    """A workflow of the current version."""
    await gateway.store.admission_states.refresh()
    return await _view(gateway, *await _find(gateway, version, slug))


@router.put("/workflows/{slug}/admission")
@needs("operator")
async def set_admission(
    slug: str, body: AdmissionRequest, gateway: TheGateway, version: Current, who: Who
) -> Workflow:
    """Sets whether a workflow takes new sessions.

    `draining` lets its sessions finish, and then becomes `suspended`, which holds them.
    """
    version, slug = await _find(gateway, version, slug)
    await gateway.store.admission_states.set(version.environment, slug, body.state, who)
    return await _view(gateway, version, slug)


async def _find(gateway: Gateway, version: Version, slug: str) -> tuple[Version, str]:
    """Sessions outlive their workflow's removal, and can still be held and let go."""
    if (slug := version.slug_for(slug)) not in version.bundles:
        last = await gateway.store.sessions.page(version.environment, Window(1), (), workflow=slug)
        for record in last.items:
            version = await gateway.environments.pinned(record.session.snapshot.version)
    find_workflow(version, slug)
    return version, slug


async def _view(gateway: Gateway, version: Version, slug: str) -> Workflow:
    bundle, states = version.bundles[slug], gateway.store.admission_states
    workflow, meta = bundle.workflow, bundle.script.meta if bundle.script else {}
    return Workflow(
        name=slug,
        id=agents.id_of("workflow", slug),
        kind=bundle.kind,
        title=bundle.title,
        when_to_use=meta.get("whenToUse"),
        triggers=list(workflow.starts),
        inputs=workflow.input_schemas,
        agents=list(dict.fromkeys(bundle.cast.values())),
        admission=states.recently(version.environment, slug),
        unfinished=await states.unfinished(version.environment, slug),
    )
