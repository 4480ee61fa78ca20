"""What all the sessions of one runtime share."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from hookline.services.sandbox.runs import Sandbox
from hookline.store.store import Store
from hookline_deployments.catalog import Catalog
from hookline_runtime.models.client import Models
from hookline_runtime.outside import Outside


@dataclass(frozen=True, slots=True)
class Services:
    store: Store
    catalog: Catalog
    sandbox: Sandbox
    models: Models
    outside: Outside
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Once this is set, no further step or write is begun."""
    writes: set[asyncio.Future[Any]] = field(default_factory=set)
    """Those under way. They outlive a lease that is lost, so that their results are not."""
