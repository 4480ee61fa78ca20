"""Every way out of a session passes here: models, tools, channels, memories and completions."""

import asyncio
import dataclasses
from collections.abc import Mapping
from secrets import token_urlsafe
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote_plus

from msgspec.structs import replace

from hookline.core.actions import Action, Download, HarnessUse, Lookup, MemoryUse, Result, ToolUse
from hookline.core.decisions import Question
from hookline.core.errors import Invalid
from hookline.core.events import Called, Said
from hookline.core.ids import root_of
from hookline.core.letters import Memo, TurnEnded
from hookline.core.sessions import Session
from hookline.core.values import to_json
from hookline.definitions.governance.tool_names import REST, SEND, TAKES_URL, prefix_of
from hookline.services.pii.policy import POLICY, Policy, read_policy
from hookline.services.pii.scanning import in_fields
from hookline.services.pii.tokens import KEY, Cipher
from hookline.store.sessions.tokens import Tokens
from hookline_deployments.config.models import Model
from hookline_runtime.effects import ModelMessage, ModelRequest
from hookline_runtime.privacy.vault import Vault

SHORTEST_KEY = 32

# These say where and how a call goes, so they stay even if a personal value is spelt the same.
_ADDRESSING = {SEND: ("channel", "to"), REST: ("connection", "method")}
_ABOUT_TOKENS = (
    "\n\nA token in square brackets that begins with PII stands for a personal value. "
    "Use it as that value, in answers and in calls, spelt exactly as it is."
)

Value = TypeVar("Value")
Act = TypeVar("Act", bound=Action)


class Privacy(NamedTuple):
    policy: Policy
    key: str


def read_privacy(variables: Mapping[str, str]) -> Privacy | None:
    if (policy := read_policy(variables)) is None:
        return None
    if len(key := variables.get(KEY, "")) < SHORTEST_KEY:
        raise Invalid(f"{POLICY} needs {KEY}, a random text of {SHORTEST_KEY} characters or more")
    return Privacy(policy, key)


def scratch_privacy(variables: Mapping[str, str]) -> Privacy | None:
    """For storage that is thrown away, and so needs no lasting key."""
    return read_privacy({**variables, KEY: token_urlsafe(32)})


class Shield:
    """For a server with no policy, where everything passes as it is."""

    async def watch(self, session: Session) -> None:
        """Learns from its variables."""

    async def learn(self, value: object) -> None:
        """The values of its named fields, so that they are known wherever they turn up."""

    async def mask(self, value: Value) -> Value:
        return value

    async def mask_call(self, shown: str) -> str:
        """A call as it was sent. It is decoded if its URL or its form hides a value."""
        masked = await self.mask(shown)
        decoded = unquote_plus(masked)
        return again if (again := await self.mask(decoded)) != decoded else masked

    async def reveal(self, value: Value, destination: str | None = None) -> Value:
        """Restores tokens, all of them unless `destination` is given, and hides nothing."""
        return value

    async def for_destination(self, value: Value, destination: str | None) -> Value:
        return value

    async def for_model(self, request: ModelRequest, model: Model | None) -> ModelRequest:
        return request

    async def outgoing(self, action: Act) -> Act:
        return action

    async def incoming(self, action: Action, result: Result) -> Result:
        return result

    async def before_commit(self, session: Session) -> None:
        """Sees to the letters, decisions and records of calls that the step has added."""


class PolicyShield(Shield):
    def __init__(self, privacy: Privacy, tokens: Tokens, environment: str, session: str) -> None:
        self._policy = privacy.policy
        self._environment = environment
        self._tokens = tokens
        self._cipher = Cipher(privacy.key, environment)
        self._vault = self._vault_of(session)
        self._watched: set[int] = set()

    async def watch(self, session: Session) -> None:
        if self._policy.fields and (pointers := session.snapshot.pointers()) != self._watched:
            await self.learn(session.variables())
            self._watched = pointers

    async def learn(self, value: object) -> None:
        if self._policy.fields:
            await self._vault.learn(await asyncio.to_thread(in_fields, self._policy, value))

    async def mask(self, value: Any) -> Any:
        return await self._vault.mask(value)

    async def reveal(self, value: Any, destination: str | None = None) -> Any:
        allowed = self._policy.allowed(self._environment, destination) if destination else None
        return await self._vault.restore(value, allowed)

    async def for_destination(self, value: Any, destination: str | None) -> Any:
        allowed = self._policy.allowed(self._environment, destination)
        masked = await self._vault.mask(value, keep=allowed)
        return await self._vault.restore(masked, allowed) if allowed else masked

    async def for_model(self, request: ModelRequest, model: Model | None) -> ModelRequest:
        is_local = self._policy.is_local(request.model, model.base_url if model else None)
        texts = [request.standing_prompt, request.current_prompt, *map(_parts, request.messages)]
        masked = await self._vault.mask(texts, keep=self._policy.words if is_local else ())
        standing, current, *parts = masked
        current += _ABOUT_TOKENS if "[PII_" in to_json(masked) else ""
        messages = [_with_parts(*each) for each in zip(request.messages, parts, strict=True)]
        return dataclasses.replace(
            request, standing_prompt=standing, current_prompt=current, messages=messages
        )

    async def outgoing(self, action: Any) -> Any:
        match action:
            case ToolUse(tool, arguments, connection):
                named = arguments.get("channel") if tool == SEND else prefix_of(tool)
                to = connection or (None if tool in TAKES_URL else str(named))
                kept = {k: v for k, v in arguments.items() if k in _ADDRESSING.get(tool, ())}
                return replace(action, arguments=await self.for_destination(arguments, to) | kept)
            case Download(url, _, connection):
                return replace(action, **await self.for_destination({"url": url}, connection))
            case HarnessUse(_, prompt):
                masked = await self.mask(prompt)
                return replace(action, prompt=masked + (_ABOUT_TOKENS if "[PII_" in masked else ""))
            case MemoryUse(operation, key, value):
                sealed, value = await self._vault.seal(await self.mask([key, value]))
                return MemoryUse(operation, sealed, value, await self.reveal(key))
        return action

    async def incoming(self, action: Action, result: Result) -> Result:
        if isinstance(action, Lookup):
            return Result(await self._vault_of(action.session).seal(result.text))
        return result

    async def before_commit(self, session: Session) -> None:
        changes = session.changes
        await self.watch(session)
        for event in map(session.log.get, changes.events):
            if isinstance(event, Called):
                event.call, event.text = await self.mask([event.call, event.text])
                event.call = await self.mask_call(event.call)
        for letter in changes.letters:
            if isinstance(letter, Memo):
                parts = [letter.subject, letter.text, letter.result]
                parts = await self.for_destination(parts, letter.to.channel)
                letter.subject, letter.text, letter.result = parts
            elif isinstance(letter, TurnEnded):
                letter.details = await self._vault.seal(letter.details)
        for decision in changes.decisions:
            await self._for_approvers(decision.question)

    async def _for_approvers(self, question: Question) -> None:
        question.subject, question.brief = await self._vault.restore(
            [question.subject, question.brief], self._policy.approvers_see
        )
        # An escalation's brief quotes a call as it was sent.
        shown: list[Any] = [question.subject, question.brief, unquote_plus(question.brief)]
        shown += question.call and question.call.arguments, [e.path for e in question.evidence]
        for channel in question.policy.channels:
            allowed = self._policy.allowed(self._environment, channel)
            if await self._vault.mask(shown, keep=allowed) != shown:
                question.withheld.append(channel)
            if not self._policy.words.issubset(allowed):
                question.untrusted.append(channel)

    def _vault_of(self, session: str) -> Vault:
        return Vault(self._policy, self._cipher, self._tokens, root_of(session))


def _parts(message: ModelMessage) -> list[Any]:
    return [
        message.text,
        *(call.args for call in (message.calls if isinstance(message, Said) else ())),
    ]


def _with_parts(message: ModelMessage, parts: list[Any]) -> ModelMessage:
    text, *arguments = parts
    if not isinstance(message, Said):
        return replace(message, text=text)
    calls = zip(message.calls, arguments, strict=True)
    return replace(message, text=text, calls=[replace(call, args=args) for call, args in calls])
