"""A card as an Adaptive Card. A text run, unlike a text block, is not read as Markdown."""

from typing import Any

from hookline.core.values import to_json
from hookline_gateway.outbox.channels.cards import Parcel
from hookline_gateway.outbox.outgoing import post_to_hook


async def send(parcel: Parcel) -> None:
    card = parcel.card
    body = [_run(card.heading, weight="Bolder", size="Medium")]
    body += [_run(card.about, isSubtle=True)] if card.about else []
    body += map(_run, filter(None, [card.text, *card.facts]))
    opening = {"type": "Action.OpenUrl", "title": "Review and decide", "url": card.link}
    content = {"type": "AdaptiveCard", "version": "1.4", "body": body}
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "content": content | {"actions": [opening] if card.link else []},
    }
    message = {"type": "message", "to": parcel.to, "attachments": [attachment]}
    await post_to_hook(parcel.read("url"), to_json(message).encode(), {})


def _run(text: str, **style: Any) -> dict[str, Any]:
    return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, **style}]}
