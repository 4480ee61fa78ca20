"""What a child tells its parent."""

from typing import Any

from msgspec import field

from hookline.core.events import Failure, Usage
from hookline.core.records import Record
from hookline.core.snapshots import File, Park, Status


class Report(Record, tag="report"):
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
