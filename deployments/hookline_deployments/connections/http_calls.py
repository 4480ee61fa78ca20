"""What `rest__request`, an OpenAPI operation and a download share: sending, and the answer."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2

from hookline.core.actions import ActionFailed, Prepared, Result
from hookline.core.errors import Unreadable
from hookline.core.texts import clean_text, excerpt
from hookline.core.values import parse_json, to_json
from hookline.services.http import client
from hookline.services.http.redaction import MARK, Redactor
from hookline.services.http.transport import Network, is_under
from hookline_deployments.bodies.reading import CHARSET
from hookline_deployments.config.connections import DEFAULT_TIMEOUT
from hookline_deployments.connections import headers
from hookline_deployments.connections.live import LiveConnection

OFF_THE_LOOP = 100_000
_TURNED_AWAY = (401, 403, 407, 408, 409, 423, 425, 429)


class Outgoing(NamedTuple):
    method: str
    url: str
    headers: Mapping[str, str] = {}
    body: bytes | None = None
    content_type: str | None = None
    """Unless the headers give one."""


class Passage(NamedTuple):
    """The way that one call takes."""

    network: Network
    live: LiveConnection | None
    redactor: Redactor

    @property
    def base_url(self) -> str | None:
        return self.live.url if self.live else None


def prepare_request(passage: Passage, request: Outgoing) -> Prepared:
    call = _checked(passage, request)

    async def send(key: str) -> Result:
        keyed = httpx2.Headers(call.headers)
        if call.writes and not keyed.get(headers.IDEMPOTENCY_KEY):
            keyed[headers.IDEMPOTENCY_KEY] = key
        answer = await _send(passage, call._replace(headers=keyed))
        is_large = len(answer.content) > OFF_THE_LOOP
        text = (
            await asyncio.to_thread(_render, passage, answer)
            if is_large
            else _render(passage, answer)
        )
        return Result(text, is_turned_away=answer.status in _TURNED_AWAY or answer.status >= 500)

    repeatable_for = passage.live.connection.idempotent if passage.live and call.writes else 0
    own_key = call.headers.get(headers.IDEMPOTENCY_KEY.lower()) or None
    return Prepared(send, _shown(passage, call), call.writes, int(repeatable_for), own_key)


def prepare_download(passage: Passage, url: str, limit: int) -> Prepared:
    call = _checked(passage, Outgoing("GET", url))

    async def send(_: str) -> Result:
        answer = await _send(passage, call, limit)
        if not 200 <= answer.status < 300:
            said = excerpt(passage.redactor.text(_text(answer)), 300)
            raise ActionFailed(f"the server answered {answer.status} {said}".strip())
        return Result(content=await asyncio.to_thread(passage.redactor.content, answer.content))

    return Prepared(send, _shown(passage, call))


def _checked(passage: Passage, request: Outgoing) -> client.Call:
    try:
        url = httpx2.URL(request.url)
    except (httpx2.InvalidURL, ValueError) as error:
        raise ActionFailed(f"the url is not valid: {error}") from None
    if passage.live and not is_under(url, httpx2.URL(passage.live.url)):
        raise ActionFailed(f"the url leaves the connection {passage.live.name}")
    fixed = headers.FRAMING | (passage.live.connection.fixed_headers if passage.live else set())
    kept = {"content-type": request.content_type} if request.content_type else {}
    for name, value in request.headers.items():
        if not headers.HEADER_NAME.fullmatch(name) or not headers.is_value(value := value.strip()):
            raise ActionFailed(f"the header {excerpt(name)!r} must be one line of ASCII")
        if headers.folded(name) in headers.OVERRIDES:
            raise ActionFailed(f"the header {name} is refused. Give the real method and url.")
        if headers.folded(name) not in fixed:
            kept[name.lower()] = value
    return client.Call(request.method, url, kept, request.body)


async def _send(passage: Passage, call: client.Call, limit: int | None = None) -> client.Response:
    live = passage.live
    seconds = live.seconds if live else DEFAULT_TIMEOUT / 1000
    deadline = asyncio.get_running_loop().time() + seconds
    home = await live.home(passage.redactor) if live else None
    answer = await client.send(passage.network, call, home, deadline, limit)
    if live and home and answer.status == 401:
        live.drop_token(home.headers)
    return answer


def _shown(passage: Passage, call: client.Call) -> str:
    lines = [f"{call.method} {call.url}"]
    for name, value in call.headers.items():
        lines.append(f"{name}: {MARK if name in ('authorization', 'cookie') else value}")
    return passage.redactor.text(
        "\n".join([*lines, *(["", call.body.decode()] if call.body else [])])
    )


def _render(passage: Passage, answer: client.Response) -> str:
    shown = {name: clean_text(value) for name, value in answer.headers.items()}
    # A cookie that credentials earned is as good as they are.
    if passage.live and passage.live.connection.auth and "set-cookie" in shown:
        shown["set-cookie"] = MARK
    shown, body = passage.redactor.value([shown, _body(answer)])
    return to_json({"status": answer.status, "headers": shown, "body": body})


def _body(answer: client.Response) -> Any:
    if answer.lost:
        return f"[the request arrived, but the body of its answer is missing: {answer.lost}]"
    text = _text(answer)
    if "json" in answer.headers.get("content-type", "json").lower():
        with suppress(Unreadable):
            return parse_json(text.removeprefix("\ufeff"))
    return text


def _text(answer: client.Response) -> str:
    charset = (answer.charset or "").lower()
    # What is called ASCII is often UTF-8.
    if CHARSET.fullmatch(charset) and "ascii" not in charset:
        with suppress(LookupError, ValueError):
            return clean_text(answer.content.decode(charset, "replace"))
    return clean_text(answer.content.decode(errors="replace"))
