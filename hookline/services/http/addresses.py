"""Which addresses a URL that a model or a script chose may reach. No I/O."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from hookline.core.errors import Invalid

ALLOW_HOSTS = "HOOKLINE_ALLOW_HOSTS"

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# `is_global` passes these, some only in older releases of Python.
_SPECIAL = [
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),
    ip_network("224.0.0.0/4"),
    ip_network("2001::/23"),  # Teredo among them
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),
]
_HOST_AND_PORT = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w-]+(?:\.[\w-]+)*)\.?)(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


class Allowed(NamedTuple):
    """An exception that the operator made."""

    target: str | IPv4Network | IPv6Network
    port: int | None = None

    def covers(self, host: str, port: int, address: Address) -> bool:
        if self.port not in (None, port):
            return False
        if isinstance(self.target, str):
            return self.target == host.lower().removesuffix(".")
        return _unmapped(address) in self.target


def may_reach(host: str, port: int, address: Address, allowed: Sequence[Allowed]) -> bool:
    """`address` is one that `host` resolved to."""
    return is_public(address) or any(entry.covers(host, port, address) for entry in allowed)


def is_public(address: Address) -> bool:
    address = _unmapped(address)
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not any(address in network for network in _SPECIAL)


def literal(host: str) -> Address | None:
    """The address that `host` spells, also as `127.1`, `0x7f000001` or `2130706433`."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host.removesuffix(".")))
    return None


def parse_allowed(text: str) -> list[Allowed]:
    return [_entry(entry) for part in text.lower().split(",") if (entry := part.strip())]


def _entry(text: str) -> Allowed:
    with suppress(ValueError):
        return Allowed(ip_network(text))
    if match := _HOST_AND_PORT.fullmatch(text):
        port = int(match["port"]) if match["port"] else None
        host = match["ipv6"] or match["name"]
        if port is None or 0 < port < 2**16:
            with suppress(ValueError):
                return Allowed(ip_network(host), port)
            # What ends in a number is a mistyped address, not a name.
            if match["name"] and not host.rpartition(".")[2].isdigit():
                return Allowed(host, port)
    raise Invalid(
        f"{ALLOW_HOSTS} holds {text!r}, which is no host, host:port or network. "
        "Write entries like wiki.internal, 10.0.0.5:8080 or 10.1.0.0/16, with commas between."
    )


def _unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
