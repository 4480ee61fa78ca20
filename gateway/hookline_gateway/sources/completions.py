"""A turn's end, from the outbox to the deployments that watch for it."""

import structlog

from hookline.core.letters import TurnEnded
from hookline.store.outbox.letters import SENT, SKIPPED, Settlement
from hookline_deployments.sources.base import as_request
from hookline_gateway.gateway import Gateway
from hookline_gateway.sources.intake import take_in

log = structlog.get_logger()


async def send_completion(gateway: Gateway, ending: TurnEnded) -> Settlement:
    # The runtime may have seen a newer version than this gateway has yet.
    await gateway.environments.refresh()
    version = gateway.environments.current(ending.environment).check_whole()
    details = ending.details
    names = version.watchers(details["workflow"], details["status"])
    for name in names:
        if fault := (await take_in(gateway, version, name, as_request(details))).fault:
            log.error("completion not routed", deployment=name, cause=str(fault))
    return SENT if names else SKIPPED
