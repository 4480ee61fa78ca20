"""A thread's replies as server-sent events.

They are read from the outbox and never from the log, so a stream can hold only what was addressed
to its own thread.
"""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from hookline.core.errors import Invalid, Unavailable
from hookline.core.letters import Reply
from hookline.core.snapshots import AT_REST, Status
from hookline.core.values import to_json
from hookline.store.outbox.replies import Place
from hookline_gateway.gateway import Gateway
from hookline_gateway.web.streams import Message

ANSWER_POLL_SECONDS = 0.1
FOLLOW_POLL_SECONDS = 0.5
_PAGE = 200
_PLACE = re.compile(r"(\w{1,40}):([0-9]{1,15})\.([0-9]{1,15})", re.A)


class ThreadStream:
    def __init__(
        self, gateway: Gateway, environment: str, deployment: str, thread: str, sessions: list[str]
    ) -> None:
        self._store = gateway.store
        self._environment = environment
        self._address = environment, deployment, thread
        self._open = list(dict.fromkeys(sessions))
        self._sent: dict[str, Place] = {}
        """The last event's id: a place in each session, since several routes may fire."""
        self._read: dict[str, Place] = {}

    def resume(self, last_event_id: str) -> None:
        for place in filter(None, last_event_id.split(",")):
            if not (found := _PLACE.fullmatch(place)):
                raise Invalid("Last-Event-ID is not the id of an event of this stream")
            self._sent[found[1]] = self._read[found[1]] = Place(int(found[2]), int(found[3]))

    async def answer(self, receipt: dict[str, Any]) -> AsyncIterator[Message]:
        """One message's replies, until each session that it reached has rested."""
        yield _event("receipt", receipt)
        delivery = receipt["delivery"]
        async for event in self._poll(lambda id: self._answers(id, delivery), ANSWER_POLL_SECONDS):
            yield event

    async def follow(self) -> AsyncIterator[Message]:
        """Until the client leaves or the server stops."""
        yield {"comment": "open"}  # Some proxies hold the headers back until a body begins.
        async for event in self._poll(self._news, FOLLOW_POLL_SECONDS):
            yield event

    async def _poll(
        self, read: Callable[[str], AsyncIterator[Message]], seconds: float
    ) -> AsyncIterator[Message]:
        signals = self._store.signals
        with signals.watching(self._open[0] if self._open else "") as bell:
            while not signals.stopping:
                # On Kafka a message is taken during a database outage, which the stream sits out.
                with suppress(Unavailable):
                    for session in [*self._open]:
                        async for event in read(session):
                            yield event
                if not self._open:
                    return
                await bell.wait(seconds)

    async def _news(self, session: str) -> AsyncIterator[Message]:
        async for reply in self._replies(session):
            for event in self._events(session, reply):
                yield event

    async def _answers(self, session: str, delivery: str) -> AsyncIterator[Message]:
        # In this order, so that a status at rest is from after the message, and misses no reply.
        if await self._store.replies.is_on_its_way(delivery):
            return
        status = await self._store.sessions.status(self._environment, session)
        async for reply in self._replies(session):
            if reply.delivery == delivery:
                for event in self._events(session, reply):
                    yield event
                if reply.status:
                    self._open.remove(session)
                    return
        if status is None or status in AT_REST:
            # The message was dropped or merged, or the session waits for something else.
            self._open.remove(session)
            yield _event("status", {"session": session, "status": status or Status.QUEUED})

    async def _replies(self, session: str) -> AsyncIterator[Reply]:
        while True:
            page = await self._store.replies.after(session, self._read.get(session, Place()), _PAGE)
            for stored in page:
                self._read[session], reply = stored.place, stored.reply
                if (reply.environment, reply.deployment, reply.thread["id"]) == self._address:
                    yield reply
            if len(page) < _PAGE:
                return

    def _events(self, session: str, reply: Reply) -> list[Message]:
        self._sent[session] = self._read[session]
        id = ",".join(f"{each}:{born}.{at}" for each, (born, at) in self._sent.items())
        events = [("reply", {"text": reply.text})] if reply.text else []
        if reply.status:
            events.append(("status", {"status": reply.status}))
        return [_event(name, {"session": session} | data) | {"id": id} for name, data in events]


def _event(name: str, data: dict[str, Any]) -> Message:
    return {"event": name, "data": to_json(data)}
