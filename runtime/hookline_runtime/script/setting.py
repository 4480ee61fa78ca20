"""What a version has for one of its scripts."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from hookline.definitions.bundles import Bundle


class Setting(NamedTuple):
    bundle: Bundle
    bundles: Mapping[str, Bundle]
    guarded_variables: Set[str]
    """Those that guards and approvals refer to."""
    agent: str
    """The one for a call with no `agentType`."""
    harness: str | None
    concurrency: int | None
    budget: float | None
