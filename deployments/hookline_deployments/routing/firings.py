"""The checks at the door, which a route and a call to the API pass alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hookline.core.deliveries import Firing, OnFinished
from hookline.core.errors import Conflict, Invalid, NotFound
from hookline.core.ids import derived_id
from hookline.core.launches import Launch
from hookline.core.sessions import RESERVED_VARIABLES
from hookline.core.texts import excerpt
from hookline.core.values import as_text, to_json
from hookline.definitions.reading.problems import suggest
from hookline.definitions.reading.strict import VARIABLE
from hookline.definitions.references import Unresolved, look_up
from hookline.definitions.signatures import signature_faults
from hookline.definitions.workflow import Trigger, Workflow
from hookline_deployments.versions.version import Version

MAX_KEY = 500


@dataclass(slots=True)
class Proposal:
    """A firing that has not been checked yet."""

    workflow: str
    trigger: str
    started_by: str
    at: int
    variables: dict[str, Any]
    payload: dict[str, Any]
    message: str | None = None
    key: str | None = None
    session: str | None = None
    on_finished: OnFinished | None = None
    hold: int | None = None
    wants_reply: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    key_scope: tuple[str, ...] = ()
    """A key finds only the sessions that were started within the same scope."""
    launch: Launch | None = None

    def visible(self) -> dict[str, Any]:
        """The variables as a session would first see them."""
        return self.variables | {"trigger": self.trigger, "triggers": [self.payload]}


def find_workflow(version: Version, slug: str) -> Workflow:
    if slug not in version.bundles:
        raise NotFound(f"there is no workflow {excerpt(slug)!r}. {suggest(slug, version.bundles)}")
    return version.bundles[slug].workflow


def check_names(version: Version, slug: str, variables: Mapping[str, Any]) -> None:
    """A script's are its `args`, whose keys are its own business."""
    is_script = slug in version.bundles and version.bundles[slug].script
    for name in () if is_script else variables:
        if name in RESERVED_VARIABLES:
            raise Invalid(f"Hookline sets the variable {name!r} itself")
        if not VARIABLE.fullmatch(name):
            raise Invalid(
                f"{excerpt(name)!r} is not a variable name. Use a-z, then a-z, 0-9 and _."
            )


def check_turn(workflow: Workflow, proposal: Proposal) -> None:
    """Raises unless `proposal` could open a turn."""
    if workflow.disabled:
        raise Conflict(f"the workflow {proposal.workflow} is disabled")
    if trigger := workflow.trigger(proposal.trigger):
        values = proposal.visible() | {"session": ""}
        # With no file of its own, a firing may name one that the workspace has.
        sizes = {path: len(content) for path, content in proposal.files.items()} or None
        if faults := signature_faults(trigger.requires, values, proposal.at, sizes):
            raise Invalid(f"required input: {'; '.join(faults)}")


def as_key(value: Any) -> str:
    if type(value) not in (str, int, float) or not (key := as_text(value)).strip():
        raise Invalid(f"a key must be text or a number, but is {excerpt(to_json(value))}")
    if len(key) > MAX_KEY:
        raise Invalid(f"a key has at most {MAX_KEY} characters")
    return key


def address(version: Version, proposal: Proposal, delivery: str, index: int) -> Firing:
    """Finds the session for the `index`th route of a delivery. This needs no database."""
    workflow = None if proposal.launch else find_workflow(version, proposal.workflow)
    trigger = (workflow and workflow.trigger(proposal.trigger)) or _UNDECLARED
    key, on_finished = proposal.key, proposal.on_finished
    if key is None and (found := _scalar_at(trigger.session, proposal)):
        key, on_finished = as_key(found), on_finished or "continue"
    if proposal.session is not None:
        session = proposal.session
    elif key is not None:
        session = derived_id(
            "ses", version.environment, proposal.workflow, key, *proposal.key_scope
        )
    elif proposal.hold is None:
        session = derived_id("ses", delivery, str(index))
    else:
        raise Invalid(f"{trigger.session} holds no key, so there is no session to deliver to")
    message = proposal.message or _scalar_at(trigger.message or None, proposal)
    return Firing(
        delivery=delivery,
        at=proposal.at,
        session=session,
        environment=version.environment,
        workflow=proposal.workflow,
        version=version.id,
        trigger=proposal.trigger,
        started_by=proposal.started_by,
        variables=proposal.variables,
        payload=proposal.payload,
        message=message,
        key=key,
        on_finished=on_finished or "restart",
        hold=proposal.hold,
        wants_reply=proposal.wants_reply and message is not None,
        files=proposal.files,
        route=index,
        launch=proposal.launch,
    )


def _scalar_at(path: str | None, proposal: Proposal) -> str | None:
    try:
        value = look_up(path, proposal.visible()) if path else None
    except Unresolved:
        return None
    return as_text(value) if type(value) in (str, int, float) and str(value).strip() else None


_UNDECLARED = Trigger()
