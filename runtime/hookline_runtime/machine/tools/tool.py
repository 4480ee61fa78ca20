"""A tool is a class: its fields are its arguments, and its docstring is what the model reads."""

from dataclasses import dataclass, field
from functools import cache
from inspect import cleandoc
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

from hookline.core.actions import ToolSpec
from hookline.definitions.governance.scopes import Scope
from hookline.definitions.reading.descriptions import describe_fields
from hookline_runtime.machine.context import Context

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

TOOLS: dict[str, type["Tool"]] = {}
"""Filled as the modules that `built_in` names are imported."""


class Refusal(Exception):
    """The call did nothing, and the caller may try another."""


@dataclass(slots=True)
class Caller:
    context: Context
    kind: Literal["agent", "grader", "code", "hook", "eval"]
    source: str = ""
    """A script's text."""
    messages: list[str] = field(default_factory=list)
    """Text that accepted calls add to the reply."""

    @property
    def is_model(self) -> bool:
        return self.kind in ("agent", "grader")

    @property
    def scope(self) -> Scope:
        return self.context.scope(self.kind if self.kind in ("hook", "eval") else None)


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra=describe_fields, defer_build=True)

    tool_name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "tool_name" in vars(cls):
            TOOLS[cls.tool_name] = cls

    async def run(self, caller: Caller) -> str:
        raise NotImplementedError


@cache
def spec_of(tool: type[Tool]) -> ToolSpec:
    schema = _untitled(tool.model_json_schema())
    del schema["description"]
    return ToolSpec(tool.tool_name, " ".join(cleandoc(tool.__doc__ or "").split()), schema)


def _untitled(schema: dict[str, Any]) -> dict[str, Any]:
    """Titles only repeat the names, and each costs tokens."""
    del schema["title"]
    for property in schema["properties"].values():
        property.pop("title", None)
    return schema
