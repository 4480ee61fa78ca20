"""A card as Block Kit. Every text is `plain_text`, so none can mention anybody or hide a link."""

from typing import Any
from xml.sax.saxutils import escape

from hookline.core.values import parse_json, to_json
from hookline_deployments.config.channels import Slack
from hookline_deployments.senders.base import text_field
from hookline_deployments.sources.chat.base import Post
from hookline_gateway.outbox.channels.cards import Button, Card, Parcel
from hookline_gateway.outbox.outgoing import call_bot

MAX_BUTTONS = 24
_STYLES = {"approve": "primary", "reject": "danger"}


async def send(channel: Slack, parcel: Parcel) -> str | None:
    card, token = parcel.card, parcel.read("token")
    message: dict[str, Any] = {
        "text": escape(card.heading),
        "blocks": _blocks(card, bool(channel.secret)),
    }
    message |= {"parse": "none", "link_names": False}
    if card.is_closing:
        for place in parcel.earlier:
            await call_bot(channel, token, Post("chat.update", message | parse_json(place)))
        return None
    message |= dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False)
    post = Post("chat.postMessage", message | {"channel": channel.room or parcel.to})
    answer = await call_bot(channel, token, post)
    return to_json({key: text_field(answer, key) for key in ("channel", "ts")})


def _blocks(card: Card, has_buttons: bool) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [{"type": "section", "text": _plain(card.heading)}]
    if card.about:
        blocks.append({"type": "context", "elements": [_plain(card.about)]})
    texts = filter(None, [card.text, "\n".join(card.facts)])
    blocks += ({"type": "section", "text": _plain(text)} for text in texts)
    buttons = [*map(_button, card.buttons)] if has_buttons else []
    buttons = buttons if len(buttons) <= MAX_BUTTONS else []
    if card.link:
        buttons.append(
            {"type": "button", "action_id": "open", "text": _plain("Open"), "url": card.link}
        )
    return blocks + ([{"type": "actions", "elements": buttons}] if buttons else [])


def _button(button: Button) -> dict[str, Any]:
    style = {"style": _STYLES[button.type]} if button.type in _STYLES else {}
    ids = {"action_id": button.value, "value": button.value}
    return {"type": "button", "text": _plain(button.label)} | ids | style


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": escape(text), "emoji": False}
