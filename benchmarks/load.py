"""A load generator on bare sockets, because it shares its cores with what it measures."""

import asyncio
import re
import time
from collections.abc import Iterable
from itertools import cycle, islice
from statistics import quantiles
from typing import NamedTuple

CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)


class RunFailed(Exception):
    """A contender did not do the work, so its speed means nothing."""


class Answer(NamedTuple):
    body: bytes
    seconds: float


async def send(ports: list[int], requests: Iterable[bytes], connections: int) -> list[Answer]:
    """Keeps one request in flight on each connection. Answers are in the requests' order."""
    unsent = enumerate(requests)
    answers: dict[int, Answer] = {}

    async def converse(port: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            for index, request in unsent:
                sent = time.perf_counter()
                writer.write(request)
                answers[index] = Answer(await read_answer(reader), time.perf_counter() - sent)
        finally:
            writer.close()

    await asyncio.gather(*(converse(port) for port in islice(cycle(ports), connections)))
    return [answers[index] for index in range(len(answers))]


def percentile_ms(answers: list[Answer], rank: int) -> float:
    return quantiles((a.seconds * 1000 for a in answers), n=100, method="inclusive")[rank - 1]


async def read_answer(reader: asyncio.StreamReader) -> bytes:
    head = await reader.readuntil(b"\r\n\r\n")
    length = CONTENT_LENGTH.search(head)
    body = await reader.readexactly(int(length[1])) if length else b""
    if not (length and head.startswith(b"HTTP/1.1 200")):
        raise RunFailed(f"expected a 200 with a Content-Length, got {head + body!r}")
    return body
