"""A card's data as a request, signed as Standard Webhooks says."""

from hookline.core import clock
from hookline.core.deliveries import Request
from hookline.core.values import to_json
from hookline_deployments.senders import standard
from hookline_gateway.outbox.channels.cards import Parcel
from hookline_gateway.outbox.outgoing import post_to_hook


async def send(parcel: Parcel) -> None:
    card, now = parcel.card, clock.now()
    data = card.data | {"to": parcel.to}
    body = to_json({"type": card.event, "timestamp": clock.rfc3339(now), "data": data}).encode()
    headers = {"webhook-id": parcel.id}
    headers |= standard.sign(Request(headers, {}, body), parcel.read("secret"), now)
    await post_to_hook(parcel.read("url"), body, headers)
