"""The gateway's own requests. Each raises `Unavailable` if another try may pass, else `Invalid`."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING, Any

from hookline.core.actions import ActionFailed, OutcomeUnknown
from hookline.core.errors import Invalid, Unavailable, Unreadable
from hookline.core.values import parse_json, to_json
from hookline_deployments.sources.chat.base import Bot, Post, Throttled

if TYPE_CHECKING:
    from hookline.services.http.client import Response
    from hookline.services.http.transport import Network

POST_SECONDS = 30
MAX_ANSWER_BYTES = 1_000_000


class NotSent(Unavailable):
    """It is certain that the message did not arrive."""


async def call_bot(bot: Bot, token: str, post: Post) -> Any:
    url, headers = bot.endpoint(post.method, token)
    answer = await _post(url, to_json(post.body).encode(), headers)
    if answer.lost:
        raise Unavailable(answer.lost)
    body = _read(answer.content, token)
    bot.check_answer(answer.status, answer.headers.get("retry-after"), body)
    return body


async def post_to_hook(url: str, body: bytes, headers: dict[str, str]) -> None:
    answer = await _post(url, body, headers)
    if answer.status == 429:
        raise Throttled("the receiver", answer.headers.get("retry-after"))
    if not 200 <= answer.status < 300:
        # A wrong secret or path is for the operator to mend, and then the message should go.
        kind = Invalid if answer.status in (400, 410, 413, 422) else Unavailable
        raise kind(f"the receiver answered {answer.status}")


async def _post(url: str, body: bytes, headers: dict[str, str]) -> "Response":
    import httpx2

    from hookline.services.http import client

    usual = {"content-type": "application/json; charset=utf-8"}
    call = client.Call("POST", httpx2.URL(url), usual, body)
    deadline = asyncio.get_running_loop().time() + POST_SECONDS
    try:
        return await client.send(
            _network(), call, client.Home(call.url, headers), deadline, MAX_ANSWER_BYTES
        )
    except ActionFailed as failure:
        raise NotSent(str(failure)) from None
    except OutcomeUnknown as failure:
        raise Unavailable(str(failure)) from None


@cache
def _network() -> "Network":
    """It allows nothing more, since a channel's URL is trusted as a connection's is."""
    from hookline.services.http.transport import Network

    return Network([])


def _read(content: bytes, token: str) -> Any:
    # An error may quote the request. Telegram's token has a colon, which may come back encoded.
    text = content.decode(errors="replace").replace(token.rpartition(":")[2], "[token]")
    try:
        return parse_json(text)
    except Unreadable:
        return None
