"""What the commands for a cluster do. Each goes straight to the database."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hookline.process.settings import read_settings
from hookline.services.secrets import Secrets
from hookline.store.intake.set_aside import cause_of
from hookline.store.kafka import records
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_cli.local.store import local_user, open_store
from hookline_deployments.versions.environments import Environments

if TYPE_CHECKING:
    from hookline_cli.serving.node import NodeRole

SERVING_DEFAULTS = {
    "HOOKLINE_LOG_FORMAT": "json",
    "HOOKLINE_LOG_LEVEL": "info",
    "HOOKLINE_DRAIN": "2s",
}
_NO_KEY = "HOOKLINE_API_KEY is not set: the API takes only stored keys and sign-ins"


async def serve(
    role: "NodeRole", variables: Mapping[str, str], data: Path, host: str, port: int
) -> None:
    from hookline_cli.serving.node import Node, log

    node = Node(role, SERVING_DEFAULTS | dict(variables), data, host, port)
    async with node.opened():
        if "HOOKLINE_DATABASE_URL" not in variables:
            # A node waits for its database, but a damaged file will not come back.
            async with open_store(variables, data):
                pass
        async with node.serving():
            log.info(f"{role} listening at {node.url}")
            if role == "gateway" and node.gateway.api_key is None:
                log.warning(_NO_KEY)
            await node.stopped()
    log.info(f"{role} stopped")


async def migrate(variables: Mapping[str, str], data: Path) -> None:
    async with open_store(variables, data, migrate=True):
        print("The database is up to date.")


async def publish(
    variables: Mapping[str, str],
    data: Path,
    environment: str,
    files: Mapping[str, bytes],
    values: Mapping[str, str],
) -> dict[str, Any]:
    async with open_store(variables, data) as store:
        environments = Environments(store.versions, Secrets(variables))
        version = await environments.publish_checked(environment, files, values, local_user())
    warnings = [*map(str, version.problems)]
    return {"environment": environment, "version": version.id, "warnings": warnings}


async def preview(
    variables: Mapping[str, str],
    data: Path,
    environment: str,
    files: Mapping[str, bytes],
    values: Mapping[str, str],
) -> dict[str, Any]:
    async with open_store(variables, data) as store:
        environments = Environments(store.versions, Secrets(variables))
        return (await environments.preview(environment, files, values)).model_dump(mode="json")


async def readmit(variables: Mapping[str, str], data: Path) -> bool:
    """Whether nothing is left."""
    configure_logs(read_settings(LogSettings, variables))
    admitted = left = 0
    async with open_store(variables, data) as store:
        async for place, key, value in store.set_aside.oldest_first():
            try:
                await store.admission.admit(records.decode(value), only=key)
            except Exception as error:
                print(f"{place}: {cause_of(error)}", file=sys.stderr)
                left += 1
            else:
                await store.set_aside.remove(place)
                admitted += 1
    print(f"Admitted {admitted}; {left} still set aside.")
    return not left
