"""What a version's workflows could be granted, as the API lists it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from hookline.definitions.reading.descriptions import describe_fields


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_extra=describe_fields, defer_build=True)


class ListedTool(_Entry):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of the arguments."""
    source: Literal["http", "openapi", "mcp", "plugin"]
    connection: str | None = None
    read_only: bool = False
    idempotent: bool = False
    """Whether it writes, but may be repeated under the same key."""
    connections: list[str] = []
    """For `rest__request`, those that it can use."""


class ListedHook(_Entry):
    name: str
    description: str


class Unlisted(_Entry):
    connection: str
    reason: str


class ToolListing(_Entry):
    tools: list[ListedTool]
    hooks: list[ListedHook]
    unlisted: list[Unlisted]
    """Connections that did not answer. Their tools, if any are shown, are the last known."""
