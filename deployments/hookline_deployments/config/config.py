"""The shape of `hookline.yaml`."""

from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import Field

from hookline.core.actions import ToolUse
from hookline.core.decisions import Consent, Policy, identity
from hookline.core.errors import Invalid
from hookline.core.launches import MAX_CONCURRENCY
from hookline.core.letters import Addressee
from hookline.core.texts import excerpt
from hookline.definitions import agents
from hookline.definitions.governance.grants import MountName
from hookline.definitions.reading.problems import suggest
from hookline.definitions.reading.strict import (
    NonBlank,
    Positive,
    Strict,
    nullable,
    one_or_many,
    rule,
)
from hookline.definitions.references import named_variables
from hookline.definitions.signatures import is_email
from hookline.definitions.workflow import State
from hookline_deployments.config.approvals import Approval, ToolApproval
from hookline_deployments.config.channels import Channel, Person
from hookline_deployments.config.connections import Connection, ConnectionName
from hookline_deployments.config.models import Model
from hookline_deployments.config.mounts import Mount


class Caps(Strict):
    """In USD. Each covers the sub-workflows that the workflow calls."""

    session: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """For one session, over all its turns."""
    day: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """For all its sessions together, from midnight UTC."""


class ScriptSettings(Strict):
    """How a script workflow runs, unless its start says otherwise."""

    agent: NonBlank = agents.DEFAULT
    """The one in `agents/` that does the calls which name no `agentType`."""
    harness: NonBlank | None = None
    """A coding agent that does them instead. The operator must have enabled it."""
    concurrency: Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)] | None = None
    """Agents at once. By default 16, or for a harness the cores less two."""
    budget: Positive | None = None
    """Tokens of input and output for one run, which is the script's `budget.total`. Not USD."""


_Address = Annotated[str, rule(is_email, "is not a mail address")]
_Plain = Annotated[
    Any,
    rule(lambda value: not isinstance(value, dict | list), "expected text, a number or a boolean"),
    Field(json_schema_extra={"type": ["string", "number", "boolean", "null"]}),
]


class Config(Strict):
    """An environment's models, connections, channels and approval settings."""

    vars: dict[str, _Plain] = {}
    """Defaults for `{var: name}`. One with no default must be given when publishing."""
    models: dict[str, Model] = {}
    """`default`, and any name that a workflow gives as its `model`."""
    connections: dict[ConnectionName, Connection] = {}
    """The outside systems that tools reach, with their credentials."""
    channels: dict[str, Annotated[Channel, Field(discriminator="type")]] = {}
    """The ways by which approvers get their links, and workflows send messages."""
    people: dict[NonBlank, Person] = {}
    """Who a chat's user is, by the name or address that `approvers` gives."""
    approvals: dict[str, Annotated[Approval, nullable(Approval)]] = {}
    """`default`, overridden key by key by `<workflow>/<state>`."""
    tool_approvals: list[ToolApproval] = []
    """Each entry that matches a call must get its yes. They too override `approvals.default`."""
    mounts: dict[MountName, Mount] = {}
    """Folders that workflows may be granted, by the path where they appear in a workspace."""
    spend: dict[str, Caps] = {}
    """Caps on what models cost, by workflow."""
    scripts: dict[str, ScriptSettings] = {}
    """By script workflow. `scripts/inline` stands for all that are not published."""
    operators: Annotated[list[_Address], one_or_many(str)] = []
    """Who is asked about a write whose outcome is unknown, or a cap that is reached."""

    @property
    def writable_mounts(self) -> dict[str, bool]:
        """Each mount, and whether it may be written."""
        return {name: mount.access == "read_write" for name, mount in self.mounts.items()}

    def script(self, slug: str) -> ScriptSettings:
        return self.scripts.get(slug) or ScriptSettings()

    def policy_at(self, key: str, state: State) -> Policy:
        """For the human state `<workflow>/<state>`. Its people may still be templates."""
        refusal = next((edge.to for edge in state.transitions if edge.type == "reject"), None)
        policy = self._policy(self.approvals.get(key, Approval()))
        return replace(policy, expire_to=policy.expire_to or refusal)

    def policy_of(self, entry: ToolApproval) -> Policy:
        return replace(self._policy(entry), expire_to="deny")

    def consents_for(
        self, use: ToolUse, line: list[str], variables: dict[str, Any]
    ) -> list[Consent]:
        """`line` is the workflow that calls, and those above it. Raises `Unresolved`."""
        return [
            Consent(
                entry.title or f"Allow this call of {use.tool}?",
                entry.instructions or "",
                entry.approvers or self.operators,
                self.policy_of(entry),
            )
            for entry in self.tool_approvals
            if entry.applies(use, line, variables)
        ]

    def operators_policy(self) -> Policy:
        """Their choices approve nothing, and no timer can answer for them."""
        keys: dict[str, Any] = {"quorum": 1, "self_approval": "allowed", "expire": None}
        if not self.operators:
            keys |= {"sign_in": None, "escalate": None}
        policy = self._policy(Approval.model_construct(**keys))
        # They are asked whatever else has gone wrong, so no variable has a say in who.
        return replace(
            policy, escalate_to=[p for p in policy.escalate_to if not named_variables(p)]
        )

    def _policy(self, own: Approval) -> Policy:
        given = own.over(self.approvals.get("default", Approval()))
        only = list(self.channels) if len(self.channels) == 1 else []
        names = only if given.notify is None else given.notify
        policy = Policy(
            {name: self.channels[name].audience for name in names if name in self.channels},
            given.quorum or 1,
            given.sign_in == "required",
            given.self_approval == "allowed",
            reminders=given.remind_after or [],
        )
        policy.link_lifetime = given.link_lifetime or policy.link_lifetime
        if given.escalate:
            policy.escalate_after, policy.escalate_to = given.escalate.after, given.escalate.to
        if given.expire:
            policy.expire_after, policy.expire_to = given.expire.after, given.expire.to
        return policy

    def address_of(self, channel: Channel, name: str) -> str | None:
        people = (person for key, person in self.people.items() if identity(key) == identity(name))
        return channel.address_of(name, next(people, None))

    def reaches(self, channel: Channel, name: str) -> bool:
        return channel.audience == "room" or self.address_of(channel, name) is not None

    def addressee(self, name: str, person: str | None, text: str = "") -> Addressee:
        if not (channel := self.channels.get(name)):
            advice = suggest(name, self.channels) if self.channels else "hookline.yaml has none."
            raise Invalid(f"there is no channel {excerpt(name)!r}. {advice}")
        if person is None and channel.audience in ("mail", "direct"):
            raise Invalid(f"give `to`: {name} writes to one person")
        if person is not None and channel.audience == "room":
            raise Invalid(f"leave out `to`: {name} posts in a room")
        if person is not None and self.address_of(channel, person) is None:
            raise Invalid(f"no {channel.type} address is known for {excerpt(person)!r}")
        if not channel.fits(text):
            raise Invalid(f"{name} carries at most {channel.longest:,} characters")
        return Addressee(name, person)

    def person_with(self, chat: str, id: str | None) -> str | None:
        """Who a user of `slack` or `telegram` is."""
        names = (name for name, each in self.people.items() if getattr(each, chat, None) == id)
        return next(names, None) if id else None
