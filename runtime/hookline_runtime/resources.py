"""What all the sessions of one runtime share."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hookline.core.sessions import Session
from hookline.services.sandbox.runs import Sandbox
from hookline.store.store import Store
from hookline_deployments.versions.environments import Environments
from hookline_runtime.models.client import Models
from hookline_runtime.performing.outside import Outside
from hookline_runtime.performing.replays import Replays
from hookline_runtime.privacy.shield import PolicyShield, Privacy, Shield
from hookline_runtime.staging import Staging

WRITES_AT_ONCE = 64
"""For each connection. It bounds how many escalations one crash can leave."""


@dataclass(frozen=True, slots=True)
class Resources:
    store: Store
    environments: Environments
    sandbox: Sandbox
    models: Models
    outside: Outside
    privacy: Privacy | None
    script_root: Path | None = None
    """The folder from which a script that was run by its path may load others."""
    staging: Staging | None = None
    replays: Replays = field(default_factory=Replays)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Once this is set, no further step or write is begun."""
    writes: set[asyncio.Future[Any]] = field(default_factory=set)
    """Those under way. They outlive a lease that is lost, so that their results are not."""
    write_turns: defaultdict[tuple[str, str], asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(WRITES_AT_ONCE))
    )

    def shield_for(self, session: Session) -> Shield:
        if self.privacy is None:
            return Shield()
        return PolicyShield(self.privacy, self.store.tokens, session.environment, session.id)
