"""A machine's graph, without its prompts, guards and scripts."""

from typing import Any, Literal

from hookline.core.errors import NotFound
from hookline.definitions.workflow import State
from hookline_deployments.routing.firings import find_workflow
from hookline_gateway.api import views
from hookline_gateway.api.access import api_router, needs
from hookline_gateway.api.parameters import Current, Slicing, TheGateway

router = api_router("workflows")


class TransitionOutline(views.View):
    to: str
    type: Literal["approve", "reject", "refine", "none"]
    description: str | None


class StateOutline(views.View):
    id: str
    type: Literal["agent", "human", "grader", "code"]
    title: str | None
    metadata: dict[str, Any]
    """Its `position`, `color` and `icon`, where it has them."""
    triggers: list[str]
    tools: list[str]
    """Those that the state itself is granted."""
    before: int
    after: int
    """How many hooks it has on each side."""
    transitions: list[TransitionOutline]
    on_error: str | None

    @classmethod
    def of(cls, id: str, state: State) -> "StateOutline":
        looks = state.metadata.keys() & {"position", "color", "icon"}
        return cls.model_validate(
            dict(state)
            | {"id": id, "metadata": {key: state.metadata[key] for key in looks}}
            | {"triggers": list(state.triggers)}
            | {"tools": [entry.tool for entry in state.tools.allow or ()]}
            | {"before": len(state.before), "after": len(state.after)}
        )


@router.get("/workflows/{slug}/states")
@needs("viewer")
async def list_states(
    slug: str, part: Slicing, gateway: TheGateway, current: Current, version: str | None = None
) -> views.Page[StateOutline]:
    """A machine's graph, with no instructions, guards or scripts. Other kinds have no states.

    `version` may be that of any of the environment's sessions.
    """
    shown = await gateway.environments.pinned(version) if version else current
    if shown.environment != current.environment:
        raise NotFound(f"there is no version {version}")
    workflow = find_workflow(shown, slug := shown.slug_for(slug))
    states = workflow.states if shown.bundles[slug].kind == "machine" else {}
    return part.of([StateOutline.of(*each) for each in states.items()])
