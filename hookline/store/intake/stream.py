"""The stream carries deliveries and their firings from a gateway to `admit`."""

import asyncio
from typing import Protocol

import structlog

from hookline.core.deliveries import Delivery, Receipt
from hookline.core.errors import Unavailable
from hookline.store.intake.admission import Admission

PUBLISH_SECONDS = 5

log = structlog.get_logger()


class Stream(Protocol):
    async def publish(self, delivery: Delivery) -> Receipt:
        """Returns only once no crash can lose the delivery. Raises `Unavailable` otherwise."""

    async def admitted(self, delivery: Delivery, receipt: Receipt) -> Receipt | None:
        """The receipt as stored, after a short wait. None if the delivery is still on its way."""


class DirectStream:
    """Calls `admit` itself, so that the database's commit is the acknowledgement."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    async def publish(self, delivery: Delivery) -> Receipt:
        try:
            async with asyncio.timeout(PUBLISH_SECONDS):
                return await self._admission.admit(delivery)
        except Exception as error:
            if not isinstance(error, TimeoutError):
                log.exception("delivery could not be stored", delivery=delivery.id)
            raise Unavailable("the event is not known to be stored; send it again") from error

    async def admitted(self, delivery: Delivery, receipt: Receipt) -> Receipt:
        return receipt
