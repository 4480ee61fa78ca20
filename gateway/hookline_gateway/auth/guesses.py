"""Wrong keys, links and sign-ins, counted by the client's address within this process.

Only a failure is ever turned away, so a stranger who shares an address locks nobody out.
"""

import math
import time
from collections import OrderedDict
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address, ip_network

import structlog
from starlette.requests import Request

from hookline.core.errors import TooOften

ALLOWED = 100
WINDOW_SECONDS = 60
MAX_ADDRESSES = 10_000

log = structlog.get_logger()


@dataclass(slots=True)
class _Tally:
    ends_at: float
    count: int = 0


class Guesses:
    def __init__(self) -> None:
        self._tallies: OrderedDict[str, _Tally] = OrderedDict()
        """In the order in which their windows end."""

    def note(self, request: Request) -> None:
        """Counts a request that has failed. Raises `TooOften` once its address has too many."""
        now, client, tallies = time.monotonic(), _client(request), self._tallies
        while tallies and next(iter(tallies.values())).ends_at <= now:
            tallies.popitem(last=False)
        tally = tallies.setdefault(client, _Tally(now + WINDOW_SECONDS))
        if len(tallies) > MAX_ADDRESSES:
            tallies.popitem(last=False)
        tally.count += 1
        if tally.count == ALLOWED + 1:
            log.warning("too many failures from one address", address=client)
        if tally.count > ALLOWED:
            raise TooOften(math.ceil(tally.ends_at - now))


def _client(request: Request) -> str:
    try:
        address = ip_address(request.client.host if request.client else "")
    except ValueError:
        return "unknown"
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64 to choose from.
        return str(address.ipv4_mapped or ip_network((address.packed, 64), strict=False))
    return str(address)
