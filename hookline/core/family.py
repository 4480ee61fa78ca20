"""Sessions and their children. A child's id is its parent's, a tilde and a number."""

from itertools import accumulate
from typing import Any

from msgspec import Struct, field

from hookline.core.events import Failure, Usage
from hookline.core.snapshots import File, Park, Status


class Report(Struct, tag="report", omit_defaults=True):
    """Where a child stands, for its parent's inbox."""

    child: str
    status: Status
    usage: Usage = field(default_factory=Usage)
    """What it has used since its last report."""
    park: Park | None = None
    error: Failure | None = None
    text: str = ""
    """The last thing that it said."""
    returns: dict[str, Any] = {}
    files: dict[str, File] = {}
    """Those that its returns name, by the return's name."""


def child_id(parent: str, number: int) -> str:
    return f"{parent}~{number}"


def line_of(session: str) -> list[str]:
    """Its ancestors from the root down, and then itself."""
    return list(accumulate(session.split("~"), lambda above, number: f"{above}~{number}"))
