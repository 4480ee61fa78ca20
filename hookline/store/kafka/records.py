"""How a delivery is written to Kafka.

It is written whole once for each session that it reaches, keyed by that session. Whichever copy is
read first stores the delivery, and each copy lets in the firings for its own session. A value that
is too large for one record goes in numbered chunks, which others' records may come between.
"""

import re
import secrets
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hookline.core.deliveries import Delivery
from hookline.core.errors import Unreadable

FORMAT_HEADER = "hookline-format"
FORMAT = b"1"
CHUNK_HEADER = "hookline-chunk"
TRACE_HEADER = "traceparent"
CHUNK_BYTES = 512_000

Headers = list[tuple[str, bytes]]

_CHUNK = re.compile(rb"(\w+) (\d{1,9}) (\d{1,9})")
_DELIVERY = msgspec.json.Decoder(Delivery)


class Chunk(NamedTuple):
    set: str
    number: int
    total: int


def keys(delivery: Delivery) -> list[str]:
    return list(dict.fromkeys(firing.session for firing in delivery.firings)) or [delivery.id]


def encode(delivery: Delivery) -> bytes:
    # A delivery's firings have one payload between them, so the first carries it for all.
    firings = delivery.firings[:1] + [replace(each, payload={}) for each in delivery.firings[1:]]
    return msgspec.json.encode(replace(delivery, firings=firings))


def decode(value: bytes) -> Delivery:
    try:
        delivery = _DELIVERY.decode(value)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"the record is not a delivery: {error}") from None
    for firing in delivery.firings[1:]:
        firing.payload = delivery.firings[0].payload
    return delivery


def split(value: bytes, trace: str | None) -> Iterator[tuple[bytes, Headers]]:
    headers = [(FORMAT_HEADER, FORMAT), *([(TRACE_HEADER, trace.encode())] if trace else [])]
    if len(value) <= CHUNK_BYTES:
        yield value, headers
        return
    name, starts = secrets.token_hex(16), range(0, len(value), CHUNK_BYTES)
    for number, start in enumerate(starts):
        label = f"{name} {number} {len(starts)}".encode()
        yield value[start : start + CHUNK_BYTES], [*headers, (CHUNK_HEADER, label)]


def chunk_of(headers: Mapping[str, bytes]) -> Chunk | None:
    label = _CHUNK.fullmatch(headers.get(CHUNK_HEADER) or b"")
    return Chunk(label[1].decode(), int(label[2]), int(label[3])) if label else None
