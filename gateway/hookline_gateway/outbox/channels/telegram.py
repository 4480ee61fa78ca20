"""A card as a Telegram message. With no `parse_mode`, its text stays text."""

from typing import Any

from hookline.core.errors import Invalid
from hookline.core.values import parse_json, to_json
from hookline_deployments.config.channels import Telegram
from hookline_deployments.senders.base import field
from hookline_deployments.sources.chat.base import Post
from hookline_deployments.sources.chat.splitting import split_text
from hookline_gateway.outbox.channels.cards import Parcel
from hookline_gateway.outbox.outgoing import call_bot


async def send(channel: Telegram, parcel: Parcel) -> str | None:
    card, token, chat = parcel.card, parcel.read("token"), channel.room or parcel.to
    # The link is in the text, since Telegram refuses a button that leads to a private address.
    parts = (f"{card.heading}\n{card.about}".strip(), card.link, card.text, "\n".join(card.facts))
    text = next(split_text("\n\n".join(filter(None, parts)), channel.limit, channel.width))
    buttons = card.buttons if channel.secret else []
    message: dict[str, Any] = {
        "text": text,
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {
            "inline_keyboard": [[{"text": b.label, "callback_data": b.value}] for b in buttons]
        },
    }
    if not card.is_closing:
        answer = await call_bot(channel, token, Post("sendMessage", message | {"chat_id": chat}))
        return to_json({"chat_id": chat, "message_id": field(answer, "result", "message_id")})
    for place in parcel.earlier:
        try:
            await call_bot(channel, token, Post("editMessageText", message | parse_json(place)))
        except Invalid as refusal:
            # An earlier attempt has got this far.
            if "message is not modified" not in str(refusal):
                raise
    return None
