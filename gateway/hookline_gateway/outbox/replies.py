"""A reply, from the outbox to its chat's API."""

from hookline.core.errors import Invalid
from hookline.core.letters import Reply
from hookline.store.outbox.letters import SENT, Settlement
from hookline_deployments.sources.chat import BOTS, SlackChat, TelegramChat
from hookline_gateway.gateway import Gateway
from hookline_gateway.outbox.outgoing import call_bot


async def send_reply(gateway: Gateway, reply: Reply) -> Settlement:
    # A front end reads its replies where they lie.
    if reply.thread["sender"] in BOTS:
        bot = await _bot(gateway, reply)
        token = bot.read_token(gateway.environments.secrets, reply.environment)
        await call_bot(bot, token, bot.post(reply.thread, reply.text))
    return SENT


async def _bot(gateway: Gateway, reply: Reply) -> SlackChat | TelegramChat:
    # The current version comes first, so that publishing can mend a wrong token or address.
    kind, environments = BOTS[reply.thread["sender"]], gateway.environments
    for version in (
        environments.latest(reply.environment),
        await environments.pinned(reply.version),
    ):
        deployment = version.deployments.get(reply.deployment) if version else None
        if deployment and isinstance(deployment.source, kind):
            return deployment.source
    raise Invalid(f"the deployment {reply.deployment} can no longer be read")
