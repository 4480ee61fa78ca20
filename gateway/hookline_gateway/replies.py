"""A reply, from the outbox to its chat's API."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING, Any

from hookline.core.actions import ActionFailed, OutcomeUnknown
from hookline.core.errors import Invalid, Unavailable, Unreadable
from hookline.core.letters import Reply
from hookline.core.values import parse_json, to_json
from hookline.store.outbox import OutboxStatus
from hookline_deployments.sources.chat import BOTS, SlackChat, TelegramChat
from hookline_gateway.gateway import Gateway

if TYPE_CHECKING:
    from hookline.services.transport import Network

POST_SECONDS = 30
MAX_ANSWER_BYTES = 1_000_000


async def send_reply(gateway: Gateway, reply: Reply) -> OutboxStatus:
    if reply.thread["sender"] not in BOTS:
        return "sent"  # A front end reads it where it lies.
    import httpx2

    from hookline.services import http

    bot = await _bot(gateway, reply)
    token = bot.read_token(gateway.catalog.secrets, reply.environment)
    post, base = bot.post(reply.thread, reply.text, token), bot.api_url.rstrip("/")
    headers = {"content-type": "application/json; charset=utf-8"}
    call = http.Call("POST", httpx2.URL(base + post.path), headers, to_json(post.body).encode())
    home = http.Home(httpx2.URL(base), post.headers)
    deadline = asyncio.get_running_loop().time() + POST_SECONDS
    try:
        answer = await http.send(_network(), call, home, deadline, MAX_ANSWER_BYTES)
    except (ActionFailed, OutcomeUnknown) as failure:
        raise Unavailable(str(failure)) from None
    if answer.lost:
        raise Unavailable(answer.lost)
    body = _read(answer.content, token)
    bot.check_answer(answer.status, answer.headers.get("retry-after"), body)
    return "sent"


async def _bot(gateway: Gateway, reply: Reply) -> SlackChat | TelegramChat:
    # The current version comes first, so that publishing can mend a wrong token or address.
    kind, catalog = BOTS[reply.thread["sender"]], gateway.catalog
    for version in (catalog.latest(reply.environment), await catalog.pinned(reply.version)):
        deployment = version.deployments.get(reply.deployment) if version else None
        if deployment and isinstance(deployment.source, kind):
            return deployment.source
    raise Invalid(f"the deployment {reply.deployment} can no longer be read")


@cache
def _network() -> "Network":
    """It allows nothing more, since `api_url` is trusted as a connection's URL is."""
    from hookline.services.transport import Network

    return Network([])


def _read(content: bytes, token: str) -> Any:
    # An error may quote the request. Telegram's token has a colon, which may come back encoded.
    text = content.decode(errors="replace").replace(token.rpartition(":")[2], "[token]")
    try:
        return parse_json(text)
    except Unreadable:
        return None
