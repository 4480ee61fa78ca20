"""Where storage is, and where the operator lets it be."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from hookline.core.errors import Invalid
from hookline.definitions.governance import paths

ROOTS = "HOOKLINE_MOUNT_ROOTS"
LOCAL = "file"
AMBIGUOUS = re.compile(r"[*?#]|%[0-9A-Fa-f]{2}|::")
"""What some protocol reads as a pattern, a query, a version, an escape or a further URL."""

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.DOTALL)
_IPV6 = re.compile(r"//\[[0-9A-Fa-f:]+\]")


class Location(NamedTuple):
    protocol: str
    host: str
    """With its port. For an object store, the bucket."""
    segments: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """No error quotes `text`, which may hold a password."""
        if "::" in _IPV6.sub("//", text):
            raise ValueError("a chained URL (with ::) cannot be mounted. Name the storage itself.")
        if not (match := _URL.fullmatch(f"{LOCAL}://{text}" if text.startswith("/") else text)):
            raise ValueError("expected a URL like s3://bucket/prefix, or an absolute path")
        protocol, host, path = match[1].lower(), match[2], match[3]
        # fsspec's other name for the disk, by which it would follow links.
        if protocol == "local":
            raise ValueError("write a local folder as an absolute path, or with file://")
        if "@" in host or not re.fullmatch(r"(\[.*\]|[^:]*)(:[0-9]{1,5})?", host):
            raise ValueError(
                "credentials are never written in a URL, and a port is a number. "
                "Name them under `auth`, as in password: {secret: store}."
            )
        if AMBIGUOUS.search(host.replace(":", "") + path) or paths.is_deceptive(host + path):
            raise ValueError(
                "write the names as they are, with no *, ?, #, percent escape, backslash "
                "or invisible character"
            )
        segments = tuple(filter(None, path.split("/")))
        if {".", ".."} & {host, *segments}:
            raise ValueError("write the URL without . and .. segments")
        if protocol == LOCAL and host:
            raise ValueError("a local folder's URL has three slashes, as in file:///srv/claims")
        if protocol != LOCAL and not host:
            raise ValueError(f"name a host or a bucket after {protocol}://")
        return cls(protocol, host, segments)

    def __str__(self) -> str:
        return f"{self.protocol}://{self.host}/{'/'.join(self.segments)}"

    def holds(self, other: "Location") -> bool:
        return self == (other.protocol, other.host, other.segments[: len(self.segments)])


def roots_in(variables: Mapping[str, str]) -> list[Location]:
    written = (each.strip() for each in variables.get(ROOTS, "").split(","))
    try:
        return [Location.parse(each) for each in written if each]
    except ValueError as fault:
        raise Invalid(f"{ROOTS}: {fault}") from None


def root_of(location: Location, roots: Iterable[Location]) -> Location:
    """The innermost root that holds it."""
    if not (holding := [root for root in roots if root.holds(location)]):
        raise ValueError(
            f"this server may not mount that storage. Its operator can add it to {ROOTS}."
        )
    return max(holding, key=lambda root: len(root.segments))


def protocol_fault(protocol: str) -> str | None:
    if protocol == LOCAL:
        return None
    import fsspec

    try:
        fsspec.get_filesystem_class(protocol)
    except ValueError:
        return f"fsspec knows no protocol {protocol}://. Mend it, or install its package."
    except ImportError as error:
        advice = error.args[0] if error.args and error.args[0] else "Install its package"
        return f"this server lacks the package for {protocol}://. {str(advice).rstrip('.')}."
    return None
