"""What is kept of an evaluation, so that a replay can bring its globals back."""

import zlib
from collections.abc import Sequence

import msgspec


class Step(msgspec.Struct, array_like=True):
    now: int
    data: str
    """The input at first, then the replies to a batch of calls."""
    checksum: int
    """Of what the script did next, by which a replay knows that it has strayed."""


class Record(msgspec.Struct, array_like=True):
    source: str
    seed: str
    steps: list[Step]
    fresh: bool = False
    """It began in a clean interpreter, so the records before it no longer count."""


class Lost(Exception):
    """The records do not bring the globals back."""


def encode(record: Record) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(record), 1)


def since_fresh_start(encoded: Sequence[bytes]) -> list[Record]:
    records = []
    for data in reversed(encoded):
        try:
            records.append(msgspec.msgpack.decode(zlib.decompress(data), type=Record))
        except (zlib.error, ValueError, msgspec.DecodeError) as error:
            raise Lost from error
        if records[-1].fresh:
            break
    return records[::-1]
