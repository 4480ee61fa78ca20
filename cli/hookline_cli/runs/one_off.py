"""One session on scratch storage, with no server, until it rests."""

import tempfile
from pathlib import Path
from typing import Any

from hookline.core.snapshots import AT_REST
from hookline.process.settings import read_settings
from hookline.process.tasks import in_background
from hookline.services.secrets import DEFAULT_ENVIRONMENT, Secrets
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_cli.local.store import local_user, open_store
from hookline_cli.local.variables import ProcessVariables
from hookline_deployments.checks.environment import models_within
from hookline_deployments.checks.secrets import check_model_keys
from hookline_deployments.connections.toolbox import Toolbox
from hookline_deployments.routing.calls import DirectFiring
from hookline_deployments.versions.directories import read_directory
from hookline_deployments.versions.environments import Environments
from hookline_gateway.api.views import Session
from hookline_runtime.performing.outside import Outside
from hookline_runtime.privacy.shield import scratch_privacy
from hookline_runtime.runtime import Runtime


async def run_session(
    directory: Path, values: dict[str, str], slug: str, call: DirectFiring
) -> dict[str, Any]:
    files, secrets = read_directory(directory), Secrets(ProcessVariables(directory))
    configure_logs(read_settings(LogSettings, secrets.variables))
    toolbox = Toolbox(secrets)
    privacy = scratch_privacy(secrets.variables)
    with tempfile.TemporaryDirectory(prefix="hookline-run-") as scratch:
        async with open_store({}, Path(scratch), migrate=True) as store:
            environments = Environments(store.versions, secrets)
            version = await environments.prepare(DEFAULT_ENVIRONMENT, files, values)
            # No hook is received and no mail sent, so those secrets are not asked for.
            workflows = {name: bundle.workflow for name, bundle in version.runnables.items()}
            check_model_keys(version, secrets, models_within(slug, workflows))
            await environments.publish(version, local_user())
            [id] = (await store.admission.admit(call.start(version, slug))).sessions
            runtime = Runtime(
                store, environments, Outside(store, toolbox, secrets, public_url=None), privacy
            )
            async with in_background(runtime.serve(), store.keep_lookout()):
                await store.sessions.wait(DEFAULT_ENVIRONMENT, id, AT_REST, float("inf"))
            await toolbox.close()
            return Session.of(await store.sessions.get(DEFAULT_ENVIRONMENT, id)).model_dump(
                mode="json"
            )
