"""The runtime of one run. It leaves the other runs in the database to their own processes."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from hookline.core.errors import Invalid
from hookline.core.snapshots import FINISHED
from hookline.process.settings import read_settings
from hookline.process.tasks import in_background
from hookline.services.pii.policy import POLICY
from hookline.services.secrets import DEFAULT_ENVIRONMENT, Secrets
from hookline.store.store import Store
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_cli.local.store import open_store
from hookline_cli.runs import folder
from hookline_cli.runs.environment import variables_for
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.versions.environments import Environments
from hookline_runtime.performing.outside import Outside
from hookline_runtime.privacy.shield import read_privacy
from hookline_runtime.runtime import Runtime

_OWN_SETTINGS = ("HOOKLINE_LEASE", "HOOKLINE_RETENTION")


@asynccontextmanager
async def open_runs(variables: Mapping[str, str]) -> AsyncIterator[Store]:
    configure_logs(read_settings(LogSettings, variables))
    own = {name: variables[name] for name in _OWN_SETTINGS if name in variables}
    async with open_store(own, folder.RUNS, migrate=True) as store:
        yield store


async def work_detached(root: str) -> None:
    variables = variables_for(folder.read_setup(root))
    async with open_runs(variables) as store:
        await work(store, variables, root)


async def work(store: Store, variables: Mapping[str, str], root: str) -> None:
    """For whoever holds the run's lock. It ends with the run, or once the store is stopping."""
    if POLICY not in variables and await store.tokens.of(root):
        raise Invalid(f"{root} began under a PII policy, and {POLICY} is not set")
    secrets = Secrets(variables)
    toolbox, environments = Toolbox(secrets), Environments(store.versions, secrets)
    outside = Outside(store, toolbox, secrets, public_url=None)
    runtime = Runtime(store, environments, outside, read_privacy(variables), Path.cwd())
    # Under one name for all its processes, since the lock shows that the last of them is dead.
    runtime.name = root
    store.leases.keep_to(root)
    await store.leases.hand_back(runtime)
    try:
        beside = store.keep_lookout(), store.decisions.serve(), store.retention.serve()
        async with in_background(runtime.serve(), *beside):
            await store.sessions.wait(DEFAULT_ENVIRONMENT, root, FINISHED, float("inf"))
            # Its last act may have been to cancel children.
            while not store.signals.stopping and await store.leases.next_due():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    finally:
        await toolbox.close()
