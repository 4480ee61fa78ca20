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

Record = tuple[str, bytes, list[tuple[str, bytes]]]
"""A key, a value and headers."""

_CHUNK = re.compile(rb"(\w+) (\d{1,9}) (\d{1,9})")
_DELIVERY = msgspec.json.Decoder(Delivery)


class Chunk(NamedTuple):
    set: str
    number: int
    total: int


def _encode(delivery: Delivery) -> bytes:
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


def split(delivery: Delivery, trace: str | None) -> Iterator[list[Record]]:
    """The delivery's records, a chunk at a time."""
    value = _encode(delivery)
    keys = list(dict.fromkeys(firing.session for firing in delivery.firings)) or [delivery.id]
    headers = [(FORMAT_HEADER, FORMAT), *([(TRACE_HEADER, trace.encode())] if trace else [])]
    if len(value) <= CHUNK_BYTES:
        yield [(key, value, headers) for key in keys]
        return
    # Each copy is a set of its own, since two keys may share a partition.
    sets = {key: secrets.token_hex(16) for key in keys}
    starts = range(0, len(value), CHUNK_BYTES)
    for number, start in enumerate(starts):
        chunk, place = value[start : start + CHUNK_BYTES], f"{number} {len(starts)}"
        yield [
            (key, chunk, [*headers, (CHUNK_HEADER, f"{name} {place}".encode())])
            for key, name in sets.items()
        ]


def chunk_of(headers: Mapping[str, bytes]) -> Chunk | None:
    label = _CHUNK.fullmatch(headers.get(CHUNK_HEADER) or b"")
    return Chunk(label[1].decode(), int(label[2]), int(label[3])) if label else None
