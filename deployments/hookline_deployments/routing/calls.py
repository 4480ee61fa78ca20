"""A firing that someone asks for directly, by the API or the command line."""

from dataclasses import dataclass
from typing import Any

from hookline.core import clock
from hookline.core.access import SERVER_OWNER
from hookline.core.deliveries import Delivery, Verdict
from hookline.core.errors import Invalid
from hookline.core.ids import derived_id, is_trial, random_id
from hookline.core.launches import Launch
from hookline.core.letters import Addressee
from hookline.definitions.reading.problems import suggest
from hookline_deployments.routing.firings import (
    Proposal,
    address,
    as_key,
    check_names,
    check_turn,
    find_workflow,
)
from hookline_deployments.versions.version import Version


@dataclass(frozen=True, slots=True)
class DirectFiring:
    caller: str
    trigger: str
    variables: dict[str, Any]
    message: str | None
    idempotency_key: str | None = None
    is_confined: bool = False
    """Whether its keys are its own, so that none can lead into, or lie in wait for, another's."""
    notify: Addressee | None = None

    def start(self, version: Version, slug: str, key: str | int | None = None) -> Delivery:
        workflow = find_workflow(version, slug)
        if self.trigger not in workflow.starts:
            raise Invalid(
                f"{slug} has no trigger {self.trigger!r}. {suggest(self.trigger, workflow.starts)}"
            )
        proposal = self._proposal(version, slug)
        proposal.key = None if key is None else as_key(key)
        check_turn(workflow, proposal)
        return self._delivery(version, proposal)

    def to_session(
        self, version: Version, slug: str, session: str, *, opens_turn: bool
    ) -> Delivery:
        proposal = self._proposal(version, slug)
        proposal.session = session
        if opens_turn:
            check_turn(find_workflow(version, slug), proposal)
        return self._delivery(version, proposal)

    def launch(self, version: Version, slug: str, launch: Launch) -> Delivery:
        """A run of a script, which need not be a published one."""
        proposal = self._proposal(version, slug)
        proposal.launch = launch
        return self._delivery(version, proposal)

    def _proposal(self, version: Version, slug: str) -> Proposal:
        check_names(version, slug, self.variables)
        text = (self.message or "").strip() or None
        proposal = Proposal(
            slug, self.trigger, self.caller, clock.now(), self.variables, {"text": text}, text
        )
        proposal.on_finished, proposal.wants_reply = "continue", True
        proposal.key_scope = (self.caller,) if self.is_confined else ()
        if is_trial(version.id):
            # No key leads into a trial, nor from one into a session that serves traffic.
            proposal.key_scope = ("trial", self.caller, self.idempotency_key or random_id("try"))
        return proposal

    def _delivery(self, version: Version, proposal: Proposal) -> Delivery:
        scope = (version.environment, self.caller, proposal.session or proposal.workflow)
        key = self.idempotency_key
        id = derived_id("api", *scope, key, *proposal.key_scope) if key else random_id("api")
        firing = address(version, proposal, id, 0)
        # The server's own key is no person.
        firing.starters = [] if self.caller == SERVER_OWNER else [self.caller]
        firing.notify = self.notify
        verdict = Verdict(firing.workflow, firing.trigger, "fired", firing.session)
        return Delivery(
            id, version.environment, None, version.id, firing.at, "fired", [verdict], [firing],
            caller_key=derived_id("key", key) if key else None,
        )  # fmt: skip
