"""`POST /channels/{env}/{name}`: a button was pressed in Slack or Telegram."""

from contextlib import suppress
from typing import Any
from xml.sax.saxutils import escape

from starlette.background import BackgroundTask
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response

from hookline.core import clock
from hookline.core.access import Actor
from hookline.core.decisions import Vote
from hookline.core.deliveries import Request
from hookline.core.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized, Unavailable
from hookline.core.texts import excerpt
from hookline.core.values import parse_json
from hookline_deployments.config.channels import Slack, Telegram
from hookline_deployments.senders import slack, telegram
from hookline_deployments.senders.base import field, peek, text_field
from hookline_deployments.sources.chat.base import Post
from hookline_deployments.versions.version import Version
from hookline_gateway.decisions.wording import standing_in_words
from hookline_gateway.gateway import Gateway
from hookline_gateway.outbox.channels.cards import pressed
from hookline_gateway.outbox.outgoing import call_bot
from hookline_gateway.web.bodies import read_limited

MAX_BODY = 1_000_000


async def press(gateway: Gateway, http: HttpRequest) -> Response:
    version, name = gateway.environments.current(http.path_params["env"]), http.path_params["name"]
    channel, secrets = version.config.channels.get(name), gateway.environments.secrets
    if not isinstance(channel, Slack | Telegram) or not channel.secret:
        raise NotFound(f"there is no channel {excerpt(name)!r} with buttons")
    secret = channel.read("secret", secrets, version.environment)
    request = Request(dict(http.headers), {}, await read_limited(http, MAX_BODY))
    try:
        if isinstance(channel, Telegram):
            telegram.verify(request, [secret])
        else:
            slack.verify(request, [secret], clock.now())
    except Unauthorized:
        gateway.guesses.note(http)
        raise
    if isinstance(channel, Telegram):
        return await _in_telegram(gateway, version, name, field(peek(request), "callback_query"))
    payload = parse_json(text_field(peek(request), "payload") or "{}")
    return await _in_slack(gateway, version, name, channel, payload)


async def _in_telegram(gateway: Gateway, version: Version, name: str, query: Any) -> Response:
    user, value = field(query, "from", "id"), text_field(query, "data")
    if type(user) is not int or not value:
        return Response()
    said = await _vote(gateway, version, name, str(user), value)
    answer = {"callback_query_id": query.get("id"), "text": excerpt(said, 190), "show_alert": True}
    return JSONResponse({"method": "answerCallbackQuery"} | answer)


async def _in_slack(
    gateway: Gateway, version: Version, name: str, channel: Slack, payload: Any
) -> Response:
    user, actions = text_field(payload, "user", "id"), field(payload, "actions")
    # The button that opens the link calls here too, and has no value.
    value = text_field(actions[0], "value") if isinstance(actions, list) and actions else None
    if not (user and value):
        return Response()
    said = await _vote(gateway, version, name, user, value)
    aside = {"channel": text_field(payload, "channel", "id"), "user": user, "text": escape(said)}

    async def tell() -> None:
        with suppress(Invalid, Unavailable):
            token = channel.read("token", gateway.environments.secrets, version.environment)
            await call_bot(channel, token, Post("chat.postEphemeral", aside))

    # Slack waits three seconds for the answer, and shows none of it.
    return Response(background=BackgroundTask(tell))


async def _vote(gateway: Gateway, version: Version, name: str, user: str, value: str) -> str:
    """Returns what to tell the user."""
    decisions, channel = gateway.store.decisions, version.config.channels[name]
    assert isinstance(channel, Slack | Telegram)
    id, choice_in = pressed(value)
    person = version.config.person_with(channel.type, user) or f"{channel.type}:{user}"
    try:
        decision = await decisions.get(id, version.environment)
        # A Telegram client can send any value, for any message.
        if name not in decision.policy.channels or not (choice := choice_in(decision)):
            raise NotFound("this button belongs to no decision")
        if not (decision.approvers or channel.room):
            raise Forbidden("this decision was not put to you")
        vote = Vote(person, choice.id, None, clock.now(), channel.type)
        return standing_in_words(await decisions.vote(decision, vote, Actor(person, channel.type)))
    except (NotFound, Forbidden, Conflict) as refusal:
        return f"Nothing was recorded: {refusal}"
