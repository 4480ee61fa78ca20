"""What a model is told that a connection's tools are called, and of `rest__request`."""

import hashlib
import re

from hookline.core.actions import ToolSpec
from hookline.definitions.governance.tool_names import joined

MAX_LENGTH = 64
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

REST = ToolSpec(
    "rest__request",
    "Makes an HTTP request. Returns JSON of {status, headers, body}, whatever the status.",
    {
        "type": "object",
        "properties": {
            "method": {"type": "string", "enum": list(METHODS)},
            "url": {
                "type": "string",
                "description": "Through a connection, a path like /orders/7. Else a whole URL.",
            },
            "headers": {"type": "object", "additionalProperties": {"type": "string"}},
            "body": {"description": "Text is sent as it is, and anything else as JSON."},
            "form": {"type": "object", "description": "Form fields, in place of `body`."},
            "connection": {
                "type": "string",
                "description": "Needed only when several connections are granted.",
            },
        },
        "required": ["method", "url"],
        "additionalProperties": False,
    },
)


def action_name(connection: str, original: str) -> str:
    """What follows the prefix in a tool's name, such that model providers accept the whole."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", original)
    room = MAX_LENGTH - len(joined(connection, ""))
    if 0 < len(name) <= room:
        return name
    return f"{name[: room - 9]}_{hashlib.sha256(original.encode()).hexdigest()[:8]}"
