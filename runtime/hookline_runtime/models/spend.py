"""Spend caps. Each attempt reserves the most that it can cost, and is then held to that."""

import asyncio
import math
import random

import msgspec

from hookline.core import clock
from hookline.core.ids import is_trial, line_of
from hookline.core.sessions import Session
from hookline.store.sessions.budgets import PER_DOLLAR, Budget, Budgets, Exhausted, Reservation
from hookline.store.sessions.leases import Claim
from hookline_deployments.config.config import Config
from hookline_deployments.config.models import Model
from hookline_deployments.config.prices import has_price, highest_cost
from hookline_runtime.effects import ModelFailed, ModelRequest

# Anthropic requires a limit, and its client insists on streaming above about 21,000.
DEFAULT_OUTPUT_TOKENS = 8192
LEAST_OUTPUT_TOKENS = 256
"""Near a cap an answer's limit is lowered to what is left, but no further than this."""
PROVIDER_TOKENS = 600
"""For what a provider adds to a request, such as its own words on using tools."""


class CapReached(Exception):
    def __init__(self, exhausted: Exhausted, cap: int, needed: int) -> None:
        self.budget, self.spent, self.ceiling = exhausted
        self.needed = needed
        self.raised = max(self.ceiling + cap, self.spent + needed)
        """The ceiling to propose."""


class Meter:
    """For the attempts of one model call. With no claim it is no session's, and has no cap."""

    def __init__(self, budgets: Budgets, claim: Claim | None, config: Config) -> None:
        self._budgets = budgets
        self._claim = claim
        self._config = config
        self._held: Reservation | None = None

    async def reserve(self, model: Model, request: ModelRequest) -> int | None:
        """The limit for the answer, in tokens. None when no cap applies."""
        if not (self._claim and (caps := _caps(self._claim.session, self._config))):
            return None
        session, epoch = self._claim.session, self._claim.epoch
        if not has_price(model):
            raise ModelFailed(f"a spend cap applies, but the model {request.model} has no price")
        # No tokenizer makes more tokens of a text than it has bytes.
        size = len(msgspec.json.encode(request)) + PROVIDER_TOKENS
        longest = model.max_output_tokens or DEFAULT_OUTPUT_TOKENS
        shortest = min(longest, LEAST_OUTPUT_TOKENS)
        least, most = (
            _amount(highest_cost(model, size, tokens, request.cache))
            for tokens in (shortest, longest)
        )
        waits = 0
        while not (answer := await self._budgets.reserve(session.id, epoch, caps, least, most)):
            waits += 1
            pause = clock.backoff(waits, first=25, longest=clock.SECOND)
            await asyncio.sleep(pause * random.uniform(0.5, 1.5) / 1000)
        if isinstance(answer, Exhausted):
            raise CapReached(answer, caps[answer.budget], least)
        self._held = answer
        if answer.amount == most:
            return longest
        return shortest + (longest - shortest) * (answer.amount - least) // (most - least)

    async def settle(self, cost: float | None) -> None:
        """An unknown cost counts as all that was reserved."""
        if held := self._held:
            await self._budgets.settle(held, held.amount if cost is None else _amount(cost))
            self._held = None


def describe_budget(budget: Budget) -> str:
    whose = f"trials of {budget.workflow}" if budget.is_for_trials else budget.workflow
    return f"{whose} on {budget.day} (UTC)" if budget.day else f"this session of {whose}"


def ancestors_under(budget: str, session: Session) -> list[str]:
    """From the one whose cap it is down to the session's parent."""
    lineage = session.snapshot.lineage
    for depth, above in enumerate(lineage.ancestors if lineage else ()):
        if Budget.is_of(budget, session.environment, above.workflow):
            return line_of(session.id)[depth:-1]
    return []


def _caps(session: Session, config: Config) -> dict[Budget, int]:
    """By budget: its own workflow's caps, and those of every session above it."""
    if not config.spend:
        return {}
    lineage, today = session.snapshot.lineage, clock.to_datetime(clock.now()).date()
    workflows = [*(above.workflow for above in lineage.ancestors)] if lineage else []
    # Trials must neither use up nor raise the cap of sessions that serve traffic.
    environment, on_trial = session.environment, is_trial(session.snapshot.version)
    found = {}
    for id, workflow in zip(line_of(session.id), [*workflows, session.workflow], strict=True):
        if caps := config.spend.get(workflow):
            found[Budget(environment, workflow, session=id)] = caps.session
            found[Budget(environment, workflow, day=str(today), is_for_trials=on_trial)] = caps.day
    return {budget: _amount(cap) for budget, cap in found.items() if cap}


def _amount(dollars: float) -> int:
    # Rounded first, or a float's last digit would add a whole unit.
    return math.ceil(round(dollars * PER_DOLLAR, 3))
